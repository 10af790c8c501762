package io.blocklane.internal.server.cluster.replica;

import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.volume.Records;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The records in which a replica keeps the {@link VolumeAncestry} of each volume and snapshot. */
final class AncestryRecords {
    static final String PREFIX = "line/";

    private AncestryRecords() {}

    static Records.Edit put(long id, VolumeAncestry ancestry) throws IOException {
        return new Records.Put(PREFIX + id, Replica.JSON.writeValueAsString(ancestry));
    }

    static Records.Edit remove(long id) {
        return new Records.Remove(PREFIX + id);
    }

    /**
     * The edits that go with a change by the log entry at {@code index}. A deleted volume also loses its other records.
     */
    static List<Records.Edit> editsFor(StoreChange change, long index, Map<Long, VolumeAncestry> ancestries)
            throws IOException {
        List<Records.Edit> edits = new ArrayList<>();
        if (change instanceof StoreChange.Create create) {
            edits.add(put(create.spec().id(), VolumeAncestry.startingAt(index)));
        } else if (change instanceof StoreChange.Branch branch) {
            edits.add(put(
                    branch.spec().id(), require(ancestries, branch.snapshot()).branchAt(index)));
        } else if (change instanceof StoreChange.Snapshot snapshot) {
            for (Map.Entry<Long, Long> source : snapshot.sources().entrySet()) {
                edits.add(put(
                        source.getKey(), require(ancestries, source.getValue()).frozenAt(index)));
            }
        } else if (change instanceof StoreChange.Delete delete) {
            delete.ids()
                    .forEach(id -> edits.addAll(List.of(
                            remove(id),
                            new Records.Remove(Replica.reservationKey(id)),
                            new Records.Remove(Replica.arrivalKey(id)))));
        }
        return edits;
    }

    private static VolumeAncestry require(Map<Long, VolumeAncestry> ancestries, long id) throws IOException {
        VolumeAncestry ancestry = ancestries.get(id);
        if (ancestry == null) {
            throw new IOException("the log names the unknown volume " + id);
        }
        return ancestry;
    }

    /**
     * The edits that leave a salvaged store with an ancestry for each of its volumes, and no other. A replica deletes
     * the volumes that have no ancestry when it opens.
     */
    static List<Records.Edit> matching(Store store) throws IOException {
        Set<String> unmatched = new HashSet<>(store.withPrefix(PREFIX).keySet());
        List<Records.Edit> edits = new ArrayList<>();
        for (long id : store.replicaAccess().ids()) {
            if (!unmatched.remove(PREFIX + id) && !VolumeSpec.isLocal(id)) {
                // No entry has a negative index, so this ancestry is unrelated to every other.
                VolumeAncestry ancestry = VolumeAncestry.startingAt(-id);
                edits.add(put(id, store.replicaAccess().isSnapshot(id) ? ancestry.frozenAt(-id) : ancestry));
            }
        }
        unmatched.forEach(key -> edits.add(new Records.Remove(key)));
        return edits;
    }
}
