package io.blocklane.internal.server.cluster.replica;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.server.volume.Records;
import io.blocklane.internal.server.volume.VolumeChange;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** A change to a group other than a write. Each replica makes it exactly once, between two flushes. */
public record ControlEntry(
        @JsonProperty("changes") List<VolumeChange> changes,
        @JsonProperty("edits") List<Records.Edit> edits) {
    /**
     * The step as a replica with these volumes and snapshots takes it. If a change cannot apply, none is made, and only
     * the records are edited. Every replica has the same lines at an entry, so all come to the same result.
     */
    ControlEntry applicableTo(Map<Long, VolumeAncestry> lines) {
        return changes.stream().allMatch(change -> canApply(change, lines)) ? this : new ControlEntry(List.of(), edits);
    }

    /** Whether what the change starts from is there, and is of the right kind. A step's changes do not build on each other. */
    public static boolean canApply(VolumeChange change, Map<Long, VolumeAncestry> lines) {
        Predicate<Long> isVolume =
                id -> lines.containsKey(id) && requireNonNull(lines.get(id)).takesWrites();
        Predicate<Long> isSnapshot = id -> lines.containsKey(id) && !isVolume.test(id);
        if (change instanceof VolumeChange.Create create) {
            return !lines.containsKey(create.spec().id());
        } else if (change instanceof VolumeChange.Branch branch) {
            return isSnapshot.test(branch.snapshot())
                    && !isSnapshot.test(branch.spec().id());
        } else if (change instanceof VolumeChange.Snapshot snapshot) {
            // The new snapshot itself may be there, on a replica whose copy broke off.
            return snapshot.sources().values().stream().allMatch(isVolume)
                    && snapshot.sources().keySet().stream().noneMatch(isVolume);
        } else if (change instanceof VolumeChange.Resize resize) {
            return isVolume.test(resize.id());
        }
        return true;
    }
}
