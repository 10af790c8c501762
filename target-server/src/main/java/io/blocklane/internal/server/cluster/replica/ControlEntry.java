package io.blocklane.internal.server.cluster.replica;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.server.volume.Records;
import io.blocklane.internal.server.volume.StoreChange;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/**
 * A log entry that changes a group's volumes or records, as opposed to a write. Each replica applies it exactly once,
 * between two flushes.
 */
public record ControlEntry(
        @JsonProperty("changes") List<StoreChange> changes,
        @JsonProperty("edits") List<Records.Edit> edits) {
    /**
     * Returns the entry as a replica with these volumes and snapshots applies it. If any change cannot apply, none is
     * made, and only the records are edited. Every replica has the same ancestries at a given log index, so all come to
     * the same result.
     */
    ControlEntry applicableTo(Map<Long, VolumeAncestry> ancestries) {
        return changes.stream().allMatch(change -> canApply(change, ancestries))
                ? this
                : new ControlEntry(List.of(), edits);
    }

    /**
     * Whether the volumes and snapshots that the change starts from exist, and are of the right kind. The changes in
     * one entry do not build on each other.
     */
    public static boolean canApply(StoreChange change, Map<Long, VolumeAncestry> ancestries) {
        Predicate<Long> isVolume = id ->
                ancestries.containsKey(id) && requireNonNull(ancestries.get(id)).takesWrites();
        Predicate<Long> isSnapshot = id -> ancestries.containsKey(id) && !isVolume.test(id);
        if (change instanceof StoreChange.Create create) {
            return !ancestries.containsKey(create.spec().id());
        } else if (change instanceof StoreChange.Branch branch) {
            return isSnapshot.test(branch.snapshot())
                    && !isSnapshot.test(branch.spec().id());
        } else if (change instanceof StoreChange.Snapshot snapshot) {
            // The new snapshot itself may already exist, on a replica whose resync was interrupted.
            return snapshot.sources().values().stream().allMatch(isVolume)
                    && snapshot.sources().keySet().stream().noneMatch(isVolume);
        } else if (change instanceof StoreChange.Resize resize) {
            return isVolume.test(resize.id());
        }
        return true;
    }
}
