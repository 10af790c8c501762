package io.blocklane.internal.server.catalog;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.server.volume.RateLimits;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.time.Instant;
import java.util.Comparator;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A volume in the catalog or, under the name {@code VOLUME@SNAPSHOT}, a snapshot.
 *
 * @param wwid an NAA identifier of 32 hex digits: the disk's permanent identity on every path
 * @param origin for a clone, the name of the snapshot or the volume that it was made from, which may have been deleted
 * @param moment the content id and time of a snapshot, or null for a volume
 * @param madeBy for a snapshot that is deleted automatically, the id of its schedule, or {@link #MADE_FOR_BACKUP}
 * @param backups how far a volume's backups have come, by the owners that {@link BackupMark#of} describes
 * @param deleted whether the volume's data is gone, and its entry remains only because its snapshots do
 */
public record VolumeEntry(
        @JsonProperty("name") String name,
        @JsonProperty("wwid") String wwid,
        @JsonProperty("spec") VolumeSpec spec,
        @JsonProperty("limits") RateLimits limits,
        @JsonProperty("origin") @Nullable String origin,
        @JsonProperty("moment") @Nullable Moment moment,

        @JsonProperty("labels") @JsonInclude(JsonInclude.Include.NON_EMPTY)
        Map<String, String> labels,

        @JsonProperty("madeBy") @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable
        String madeBy,

        @JsonProperty("backups") @JsonInclude(JsonInclude.Include.NON_EMPTY)
        Map<String, BackupMark> backups,

        @JsonProperty("deleted") @JsonInclude(JsonInclude.Include.NON_DEFAULT)
        boolean deleted) {
    public static final long MAX_SIZE = 1L << 50;

    /** Marks a snapshot that was taken because a backup of the volume itself was asked for. */
    public static final String MADE_FOR_BACKUP = "backup";

    /** The last four fields are stored only while they are set, because a node of the first level does not know them. */
    public VolumeEntry {
        labels = Objects.requireNonNullElse(labels, Map.of());
        backups = Objects.requireNonNullElse(backups, Map.of());
    }

    static VolumeEntry of(String name, String wwid, VolumeSpec spec, @Nullable String origin, @Nullable Moment moment) {
        return new VolumeEntry(name, wwid, spec, RateLimits.NONE, origin, moment, Map.of(), null, Map.of(), false);
    }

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

    /** The part of the id that stays the same in every group. A later volume or snapshot has a higher one. */
    public long serial() {
        return VolumeSpec.serialOf(id());
    }

    /** When a snapshot was taken, in milliseconds since 1970. */
    public long takenAt() {
        return requireNonNull(moment).takenAt();
    }

    /** When the newest of a volume's snapshots that has been backed up to a repository was taken. */
    public Optional<Instant> lastBackup() {
        return backups.values().stream()
                .filter(mark -> mark.base() != BackupMark.NONE)
                .max(Comparator.comparingLong(BackupMark::base))
                .map(mark -> Instant.ofEpochMilli(mark.takenAt()));
    }

    public boolean hasLabels(Map<String, String> wanted) {
        return labels.entrySet().containsAll(wanted.entrySet());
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
        return new VolumeEntry(name, wwid, spec, next, origin, moment, labels, madeBy, backups, deleted);
    }

    VolumeEntry with(VolumeSpec next) {
        return new VolumeEntry(name, wwid, next, limits, origin, moment, labels, madeBy, backups, deleted);
    }

    VolumeEntry withWwid(String next) {
        return new VolumeEntry(name, next, spec, limits, origin, moment, labels, madeBy, backups, deleted);
    }

    VolumeEntry withLabels(Map<String, String> next) {
        return new VolumeEntry(name, wwid, spec, limits, origin, moment, next, madeBy, backups, deleted);
    }

    VolumeEntry withMaker(@Nullable String next) {
        return new VolumeEntry(name, wwid, spec, limits, origin, moment, labels, next, backups, deleted);
    }

    VolumeEntry withBackups(Map<String, BackupMark> next) {
        return new VolumeEntry(name, wwid, spec, limits, origin, moment, labels, madeBy, next, deleted);
    }

    VolumeEntry renamed(UnaryOperator<String> rename) {
        return new VolumeEntry(
                rename.apply(name),
                wwid,
                spec,
                limits,
                origin == null ? null : rename.apply(origin),
                moment,
                labels,
                madeBy,
                backups,
                deleted);
    }

    VolumeEntry withDeleted(boolean next) {
        return new VolumeEntry(name, wwid, spec, limits, origin, moment, labels, madeBy, backups, next);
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
