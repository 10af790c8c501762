package io.blocklane.internal.server.cluster.replica;

import io.blocklane.internal.server.cluster.raft.LocalRecords;
import io.blocklane.internal.server.volume.Records;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Takes {@link ResyncSnapshot}s of a replica, for a digest or for another replica to copy, and installs a snapshot that
 * has been copied from another replica. Each method holds the replica's lock, so that no log entry is applied meanwhile.
 */
public final class ResyncSnapshots {
    static final String HORIZON = LocalRecords.PREFIX + "horizon";

    private final Replica replica;
    private final ReplicaRecords records;

    ResyncSnapshots(Replica replica, ReplicaRecords records) {
        this.replica = replica;
        this.records = records;
    }

    /**
     * Snapshots every volume at the applied position, and pins the result for {@code holder} until
     * {@link #release}. This replaces any earlier resync snapshot of that holder.
     */
    public ResyncSnapshot take(String holder) throws IOException {
        synchronized (replica) {
            release(holder);
            Map<Long, Long> heads = new HashMap<>();
            List<ResyncSnapshot.Item> items = new ArrayList<>();
            for (Map.Entry<Long, VolumeAncestry> ancestry : replica.ancestries().entrySet()) {
                long id = ancestry.getKey();
                long frozen = ancestry.getValue().takesWrites() ? VolumeSpec.newLocalId() : id;
                replica.pins().add(holder, frozen);
                if (frozen != id) {
                    heads.put(frozen, id);
                }
                items.add(new ResyncSnapshot.Item(
                        replica.store().find(id).orElseThrow().spec(),
                        frozen,
                        ancestry.getValue().frozenAt(replica.applied().index()),
                        replica.store().replicaAccess().treeOf(id)));
            }
            replica.store().apply(new StoreChange.Snapshot(heads));
            return new ResyncSnapshot(replica.applied(), items, records.replicated(), replica.numericRecord(HORIZON));
        }
    }

    public void release(String holder) throws IOException {
        synchronized (replica) {
            replica.pins().release(holder);
            replica.deleteUnusedVolumes();
        }
    }

    /**
     * Raises the horizon to the snapshot's position before a resync. Copied data has neither its original sequence
     * numbers nor its tombstones, so the replica can no longer tell what changed since an earlier entry.
     */
    public void raiseHorizon(ResyncSnapshot source) throws IOException {
        synchronized (replica) {
            records.commit(List.of(new Records.Put(
                    HORIZON,
                    Long.toString(Math.max(
                            replica.numericRecord(HORIZON), source.position().index())))));
        }
    }

    /** Keeps a snapshot that was copied completely, so that a later resync attempt need not copy it again. */
    public void keep(ResyncSnapshot.Item snapshot) throws IOException {
        synchronized (replica) {
            records.commit(List.of(AncestryRecords.put(snapshot.spec().id(), snapshot.ancestry())));
        }
    }

    /**
     * Ends a resync by atomically taking over the resync snapshot's position and records. {@code branches} give
     * the volumes their new content. The log is dropped, unless a loss was accepted and the log reaches further.
     */
    public void install(ResyncSnapshot source, List<StoreChange> branches) throws IOException {
        synchronized (replica) {
            List<Records.Edit> edits = new ArrayList<>();
            records.replicated().keySet().stream()
                    .filter(key -> !source.records().containsKey(key))
                    .forEach(key -> edits.add(new Records.Remove(key)));
            // Unchanged records are included, because the catalog takes over only edits that come with its version
            // record.
            source.records().forEach((key, value) -> edits.add(new Records.Put(key, value)));
            edits.add(new Records.Put(Replica.COPIED, "true"));
            edits.add(new Records.Remove(Replica.INCOMPLETE));
            edits.add(new Records.Remove(Replica.ACCEPTED_LOSS));
            // After an accepted loss the source may be behind the replica's log, which may be the last copy of its
            // entries.
            boolean keepsLog =
                    replica.hasUnreconciledLoss() && replica.logFiles().reachesBeyond(source.position());
            replica.moveTo(source.position(), new ControlEntry(branches, edits), !keepsLog);
        }
    }
}
