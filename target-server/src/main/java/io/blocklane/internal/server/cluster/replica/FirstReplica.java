package io.blocklane.internal.server.cluster.replica;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.cluster.raft.Position;
import io.blocklane.internal.server.store.ReplicaAccess;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.volume.Records;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;

/**
 * Makes a store that has never been in a group the only replica of a new one. Its content counts as the result of log
 * entries that have long been purged, so any further replica gets it by a resync.
 */
public final class FirstReplica {
    private static final long FIRST_TERM = 1;

    private FirstReplica() {}

    /** The record for the catalog's replica that makes the node notice if it has lost its replica of this group. */
    public static Records.Edit holding(int group) {
        return new Records.Put(Replica.HELD + group, "true");
    }

    public static boolean isMade(Store store) throws IOException {
        return !store.withPrefix(Replica.POSITION).isEmpty();
    }

    /**
     * After a crash, call this again unless {@link #isMade}.
     *
     * @param ids the group's volumes and snapshots. The store has each under the serial number of its id. Its other
     *     content is deleted when the replica is opened
     * @param records replace all of the store's records
     */
    public static void make(Store store, List<Long> ids, List<Records.Edit> records, String node, String address)
            throws IOException {
        ReplicaAccess access = store.replicaAccess();
        Map<Long, VolumeSpec> renumbered = new HashMap<>();
        for (long id : ids) {
            long old = VolumeSpec.serialOf(id);
            if (store.find(id).isEmpty()) {
                VolumeSpec spec = store.find(old)
                        .orElseThrow(() -> new IOException("the store lacks volume " + old))
                        .spec()
                        .withId(id);
                renumbered.put(old, access.isSnapshot(old) ? spec : spec.asWriteBack());
            }
        }
        access.renumber(renumbered);

        List<Records.Edit> edits = new ArrayList<>();
        store.withPrefix("").keySet().forEach(key -> edits.add(new Records.Remove(key)));
        edits.addAll(records);
        long lastIndex = addAncestries(access, ids, edits);
        // The changes of later entries must get higher sequence numbers than the store has ever given out.
        long index = Math.max(lastIndex, access.nextSequence() / Replica.SEQUENCES_PER_ENTRY) + 1;
        edits.add(new Records.Put(ResyncSnapshots.HORIZON, Long.toString(index)));
        edits.add(new Records.Put(Replica.VERIFIED, "true"));
        edits.add(new Records.Put(
                Replica.POSITION,
                Replica.JSON.writeValueAsString(new Position(FIRST_TERM, index, Map.of(node, address), false))));
        store.commit(edits);
    }

    /**
     * Invents ancestries that mirror the store's snapshot trees, so that a resync keeps shared blocks shared. Returns
     * the highest log index in them.
     */
    private static long addAncestries(ReplicaAccess access, List<Long> ids, List<Records.Edit> edits)
            throws IOException {
        Map<Long, VolumeAncestry> roots = new HashMap<>();
        Map<Long, VolumeAncestry> ancestries = new HashMap<>();
        long index = 0;
        for (Map.Entry<Long, OptionalLong> item : access.parentsAmong(ids).entrySet()) {
            long id = item.getKey();
            long rootIndex = ++index;
            VolumeAncestry parent = item.getValue().isPresent()
                    ? requireNonNull(ancestries.get(item.getValue().getAsLong()))
                    : roots.computeIfAbsent(
                            access.treeOf(id),
                            tree -> VolumeAncestry.startingAt(rootIndex).frozenAt(rootIndex));
            VolumeAncestry branch = parent.branchAt(++index);
            VolumeAncestry own = access.isSnapshot(id) ? branch.frozenAt(index) : branch;
            ancestries.put(id, own);
            edits.add(AncestryRecords.put(id, own));
        }
        return index;
    }
}
