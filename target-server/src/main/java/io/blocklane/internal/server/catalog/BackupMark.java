package io.blocklane.internal.server.catalog;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.util.Collections;
import java.util.Comparator;
import java.util.Map;
import java.util.TreeMap;

/**
 * How far the backups of a volume to one repository have come. Retention keeps the two snapshots that this names, and so
 * need not reach the repository. They are named by the serial numbers of their ids, which a move or a new name leaves as
 * they are.
 *
 * @param base the newest snapshot that has been backed up, or {@link #NONE}
 * @param takenAt when that snapshot was taken, in milliseconds since 1970
 * @param pending the snapshot whose backup has begun and not ended, or {@link #NONE}
 */
public record BackupMark(
        @JsonProperty("url") String url,
        @JsonProperty("base") long base,
        @JsonProperty("takenAt") long takenAt,
        @JsonProperty("pending") long pending) {
    public static final long NONE = 0;

    /** A volume forgets its oldest marks beyond this many. The next backup to such a repository may then be a full one. */
    private static final int MAX_MARKS = 16;

    /** @param owner the id of a schedule, or the repository's URL for the backups that an administrator starts */
    public static BackupMark of(VolumeEntry volume, String owner, String url) {
        BackupMark mark = volume.backups().get(owner);
        return mark != null && mark.url.equals(url) ? mark : new BackupMark(url, NONE, 0, NONE);
    }

    public BackupMark withPending(long serial) {
        return new BackupMark(url, base, takenAt, serial);
    }

    public BackupMark afterBackupOf(VolumeEntry snapshot) {
        return snapshot.serial() < base ? this : new BackupMark(url, snapshot.serial(), snapshot.takenAt(), pending);
    }

    /** Whether the next backup of the volume, to any repository, builds on the snapshot or has to finish it. */
    public static boolean isNeeded(VolumeEntry volume, VolumeEntry snapshot) {
        return volume.backups().values().stream()
                .anyMatch(mark -> mark.base == snapshot.serial() || mark.pending == snapshot.serial());
    }

    /** @param wwid the volume's */
    public record Put(String wwid, String owner, BackupMark mark) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            VolumeEntry entry = state.requireWwid(wwid);
            Map<String, BackupMark> marks = new TreeMap<>(entry.backups());
            if (!marks.containsKey(owner) && marks.size() >= MAX_MARKS) {
                marks.values().remove(Collections.min(marks.values(), Comparator.comparingLong(BackupMark::takenAt)));
            }
            marks.put(owner, mark);
            return state.withVolume(entry.name(), entry.withBackups(marks));
        }
    }
}
