package io.blocklane.internal.server.backup;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.volume.Volume;
import org.jspecify.annotations.Nullable;

/**
 * Describes what a backup holds.
 *
 * @param snapshot the snapshot that was backed up, or null for a backup of a live volume and for a raw image
 * @param base for an incremental backup, the snapshot that it builds on
 */
public record BackupHeader(
        @JsonProperty("size") long size,
        @JsonProperty("block_size") int blockSize,
        @JsonProperty("write_back") boolean writeBack,
        @JsonProperty("snapshot") @Nullable Snapshot snapshot,
        @JsonProperty("base") @Nullable Snapshot base) {
    /** @param name the snapshot's name, without the name of its volume */
    public record Snapshot(
            @JsonProperty("name") String name,
            @JsonProperty("id") String id,
            @JsonProperty("taken_at") long takenAt) {
        public Snapshot {
            Names.check("snapshot", name);
            if (!id.matches("[0-9a-f]{32}")) {
                throw CatalogException.invalid("a snapshot's id has 32 hex digits");
            }
        }

        public static @Nullable Snapshot of(@Nullable VolumeEntry entry) {
            return entry == null || entry.moment() == null
                    ? null
                    : new Snapshot(
                            entry.name().split("@", 2)[1],
                            entry.moment().id(),
                            entry.moment().takenAt());
        }
    }

    public BackupHeader {
        VolumeEntry.checkGeometry(size, blockSize);
    }

    /** Returns the header for a raw image, with the size rounded up to whole blocks. */
    public static BackupHeader ofImage(long bytes, int blockSize, boolean writeBack) {
        VolumeEntry.checkGeometry(Volume.PHYSICAL_BLOCK, blockSize);
        return new BackupHeader(
                Math.max(Volume.PHYSICAL_BLOCK, (bytes + blockSize - 1) / blockSize * blockSize),
                blockSize,
                writeBack,
                null,
                null);
    }
}
