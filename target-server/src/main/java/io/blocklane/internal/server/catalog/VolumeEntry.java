package io.blocklane.internal.server.catalog;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.server.volume.RateLimits;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeSpec;
import org.jspecify.annotations.Nullable;

/**
 * A volume in the catalog or, under the name {@code VOLUME@SNAPSHOT}, a snapshot.
 *
 * @param wwid an NAA identifier of 32 hex digits: the disk's permanent identity on every path
 * @param origin for a clone, the name that its snapshot had when it was cloned
 * @param moment the content id and time of a snapshot, or null for a volume
 */
public record VolumeEntry(
        @JsonProperty("name") String name,
        @JsonProperty("wwid") String wwid,
        @JsonProperty("spec") VolumeSpec spec,
        @JsonProperty("limits") RateLimits limits,
        @JsonProperty("origin") @Nullable String origin,
        @JsonProperty("moment") @Nullable Moment moment) {
    public static final long MAX_SIZE = 1L << 50;

    /**
     * @param id names a snapshot's content, and stays the same through backup and restore
     * @param takenAt in milliseconds since 1970
     */
    public record Moment(
            @JsonProperty("id") String id,
            @JsonProperty("takenAt") long takenAt) {}

    /**
     * The identifier of the disk with this WWID as an NVMe namespace. It has the same digits, but an NGUID has its
     * company id in bytes 8 to 10. Hosts store the result, so it must never change.
     */
    public static String nguidOf(String wwid) {
        return wwid.replaceFirst("(.)(.{6})(.{16})", "$3$2$1");
    }

    public long id() {
        return spec.id();
    }

    @JsonIgnore
    public boolean isSnapshot() {
        return moment != null;
    }

    public int group() {
        return VolumeSpec.groupOf(id());
    }

    /** The volume's name or, for a snapshot, the name of its volume. */
    public String volumeName() {
        return name.split("@", 2)[0];
    }

    VolumeEntry with(RateLimits next) {
        return new VolumeEntry(name, wwid, spec, next, origin, moment);
    }

    VolumeEntry with(VolumeSpec next) {
        return new VolumeEntry(name, wwid, next, limits, origin, moment);
    }

    VolumeEntry withWwid(String next) {
        return new VolumeEntry(name, next, spec, limits, origin, moment);
    }

    /**
     * Rounds a size that is not a whole number of blocks up to the next physical block. A size out of range is returned
     * unchanged, for {@link #checkGeometry} to refuse.
     */
    public static long roundUp(long size, int blockSize) {
        return blockSize <= 0 || size % blockSize == 0 || size < Volume.PHYSICAL_BLOCK || size > MAX_SIZE
                ? size
                : (size / Volume.PHYSICAL_BLOCK + 1) * Volume.PHYSICAL_BLOCK;
    }

    /** @throws CatalogException if a volume cannot have this size and block size */
    public static void checkGeometry(long size, int blockSize) {
        if (blockSize != 512 && blockSize != Volume.PHYSICAL_BLOCK) {
            throw CatalogException.invalid("the block size must be 512 or 4096, not " + blockSize);
        }
        if (size < Volume.PHYSICAL_BLOCK || size > MAX_SIZE || size % blockSize != 0) {
            throw CatalogException.invalid("the size must be a multiple of " + blockSize
                    + " bytes from 4 KiB to 1 PiB, not " + size + " bytes");
        }
    }
}
