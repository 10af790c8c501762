package io.blocklane.internal.server.backup.repository;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.server.backup.BackupHeader;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One backup in a repository. Its data is a <em>layer</em>: the ranges in which its snapshot differs from its base.
 *
 * @param header has no base. That is named by {@code base} alone, because it changes when layers are merged
 * @param base the id of the snapshot that the layer builds on, or null for a full backup
 * @param revision rises whenever the layer is replaced, so that the new objects never overwrite the listed ones
 * @param parts how many objects the layer has
 * @param storedBytes their size together
 * @param schedule the id of the schedule that made the backup, or null if an administrator did
 * @param expired whether the backup has been deleted, and its layer stays only because others build on it
 */
public record StoredBackup(
        @JsonProperty("header") BackupHeader header,
        @JsonProperty("base") @Nullable String base,
        @JsonProperty("revision") int revision,
        @JsonProperty("parts") int parts,
        @JsonProperty("storedBytes") long storedBytes,
        @JsonProperty("schedule") @Nullable String schedule,
        @JsonProperty("expired") boolean expired) {
    public StoredBackup {
        if (header.snapshot() == null || (base != null && !base.matches("[0-9a-f]{32}"))) {
            throw new IllegalArgumentException("a backup and its base are snapshots");
        }
    }

    public BackupHeader.Snapshot snapshot() {
        return requireNonNull(header.snapshot());
    }

    public String id() {
        return snapshot().id();
    }

    /** The same content on the same base always has the same name, which is how an upload finds its earlier parts. */
    String layer() {
        return id() + "-" + Objects.requireNonNullElse(base, "full") + "-" + revision;
    }

    /** Returns the backup with the layer that a merge has yet to write. */
    StoredBackup mergedOnto(@Nullable String next) {
        return new StoredBackup(header, next, revision + 1, 0, 0, schedule, expired);
    }

    /** The same for a new upload. Its revision differs from a merge's, so that neither resumes from the other's parts. */
    StoredBackup sentAgainOnto(@Nullable String next) {
        return new StoredBackup(header, next, revision + 2, 0, 0, schedule, false);
    }

    StoredBackup withParts(int count, long bytes) {
        return new StoredBackup(header, base, revision, count, bytes, schedule, expired);
    }

    StoredBackup ownedBy(@Nullable String next) {
        return new StoredBackup(header, base, revision, parts, storedBytes, next, expired);
    }

    StoredBackup asExpired() {
        return new StoredBackup(header, base, revision, parts, storedBytes, schedule, true);
    }
}
