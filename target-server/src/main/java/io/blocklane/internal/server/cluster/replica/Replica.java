package io.blocklane.internal.server.cluster.replica;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.blocklane.internal.server.cluster.node.NodeOptions;
import io.blocklane.internal.server.cluster.raft.LocalRecords;
import io.blocklane.internal.server.cluster.raft.LogConsumer;
import io.blocklane.internal.server.cluster.raft.LogFiles;
import io.blocklane.internal.server.cluster.raft.Position;
import io.blocklane.internal.server.cluster.raft.RaftState;
import io.blocklane.internal.server.common.Clock;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.volume.Records;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.Volume;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.proto.RaftProtos.RaftPeerProto;

/**
 * This node's replica of a group: a store, and its position in the group's log. The Raft log serves as the write-ahead
 * log, so writes go to the store unsynced. After a crash the store has everything up to the durable position and some
 * of what followed, and replaying the log from that position makes it consistent again.
 */
public final class Replica implements LogConsumer, Closeable {
    public static final ObjectMapper JSON = new ObjectMapper();

    /** The key of the record that holds the minimum catalog version that a leader needs before it serves. */
    public static final String CATALOG_VERSION = "catalog-version";

    /** The key of the record that holds the serial number of the last intent that the group has applied. */
    public static final String SERIAL = "serial";

    static final String POSITION = LocalRecords.PREFIX + "position";
    private static final String PENDING = LocalRecords.PREFIX + "pending";
    static final String INCOMPLETE = LocalRecords.PREFIX + "incomplete";
    /** Marks a replica that was verified at a clean shutdown. The record is removed at the next open. */
    public static final String VERIFIED = LocalRecords.PREFIX + "verified";
    /**
     * Marks a replica that has been resynced, and so may share an error with its source. The record is removed once all
     * replicas have agreed on a digest.
     */
    public static final String COPIED = LocalRecords.PREFIX + "copied";

    static final String ACCEPTED_LOSS = LocalRecords.PREFIX + "accepted-loss";
    private static final String CLUSTER = LocalRecords.PREFIX + "cluster";
    static final String HELD = LocalRecords.PREFIX + "held/";
    /**
     * An entry's changes get store sequence numbers that start at its index times this number, which leaves room for
     * all of them.
     */
    static final long SEQUENCES_PER_ENTRY = 4096;

    /**
     * A control entry with its position in the log. It is recorded before the entry is applied, so that an entry that a
     * crash left half done is finished at the next open.
     *
     * @param dropsLog whether applying the entry also deletes the log's entries
     */
    record PendingControlEntry(
            @JsonProperty("step") ControlEntry entry,
            @JsonProperty("position") Position position,
            @JsonProperty("dropsLog") boolean dropsLog) {}

    private final Store store;
    private final LogFiles logFiles;
    private final Clock clock;
    private final ReplicaRecords records;
    private final Map<Long, VolumeAncestry> ancestries;
    private final RaftState raftState;
    private final Consumer<Replica> onDigestEntry;
    private final SnapshotPins pins = new SnapshotPins();
    private final ResyncSnapshots resyncSnapshots;
    private final BlockBatch batch = new BlockBatch();
    /**
     * Serializes the writes of the durable position. It is taken after the replica's own lock, which
     * {@link #savePosition} does not take.
     */
    private final Object durability = new Object();

    private volatile Position applied = Position.BLANK;
    private volatile Position durable = Position.BLANK;
    private volatile boolean leaderHasResigned;

    private Replica(
            Store store, ReplicaRecords records, LogFiles logFiles, Clock clock, Consumer<Replica> onDigestEntry) {
        this.store = store;
        this.records = records;
        this.logFiles = logFiles;
        this.clock = clock;
        this.onDigestEntry = onDigestEntry;
        ancestries = records.ancestries();
        raftState = new RaftState(records);
        resyncSnapshots = new ResyncSnapshots(this, records);
    }

    /**
     * @param onEdits is told of every existing record, and then of each change
     * @param onDigestEntry is called after a digest entry has been applied, and before the next entry
     */
    public static Replica open(
            NodeOptions options,
            Clock clock,
            int group,
            Consumer<List<Records.Edit>> onEdits,
            Consumer<Replica> onDigestEntry)
            throws IOException {
        Store store = Store.open(options.directoryOf(group), options.store());
        try {
            Replica replica = new Replica(
                    store,
                    ReplicaRecords.load(store, onEdits),
                    new LogFiles(group, options.directoryOf(group)),
                    clock,
                    onDigestEntry);
            replica.rewind();
            return replica;
        } catch (IOException | RuntimeException e) {
            store.close();
            throw e;
        }
    }

    /** Goes back to the durable position, for the log to be replayed from there. */
    public synchronized void rewind() throws IOException {
        leaderHasResigned = false;
        durable = positionIn(records.get(POSITION));
        applied = durable;
        String pending = records.get(PENDING);
        if (!pending.isEmpty()) {
            finish(JSON.readValue(pending, PendingControlEntry.class));
        }
        deleteUnusedVolumes();
    }

    static Position positionIn(String stored) throws IOException {
        return stored.isEmpty() ? Position.BLANK : JSON.readValue(stored, Position.class);
    }

    public Store store() {
        return store;
    }

    @Override
    public LogFiles logFiles() {
        return logFiles;
    }

    @Override
    public RaftState raftState() {
        return raftState;
    }

    @Override
    public Position applied() {
        return applied;
    }

    @Override
    public Position durable() {
        return durable;
    }

    /** Whether the last entry that a leader has proposed, of those that are applied, is known to be its resignation. */
    public boolean leaderHasResigned() {
        return leaderHasResigned;
    }

    public SnapshotPins pins() {
        return pins;
    }

    public ResyncSnapshots resyncSnapshots() {
        return resyncSnapshots;
    }

    public String record(String key) {
        return records.get(key);
    }

    public long numericRecord(String key) {
        return records.has(key) ? Long.parseLong(records.get(key)) : 0;
    }

    public static String reservationKey(long volume) {
        return "note/" + volume;
    }

    /** The key of the record that tells how far a volume has been copied from another group. */
    public static String arrivalKey(long volume) {
        return "arrival/" + volume;
    }

    /** The edit that makes the group's leaders wait for at least this catalog version. */
    public Records.Edit requiringCatalog(long version) {
        return new Records.Put(CATALOG_VERSION, Long.toString(Math.max(version, numericRecord(CATALOG_VERSION))));
    }

    /** The ancestries of the group's volumes and snapshots, by id. */
    public Map<Long, VolumeAncestry> ancestries() {
        return ancestries;
    }

    /** Returns the id of the cluster that this data belongs to. The first call stores {@code id} as that id. */
    public synchronized String bindToCluster(String id) throws IOException {
        if (!records.has(CLUSTER)) {
            records.commit(List.of(new Records.Put(CLUSTER, id)));
        }
        return record(CLUSTER);
    }

    public boolean hasVolumes() {
        return !ancestries.isEmpty();
    }

    public Optional<Volume> writable(long id) {
        return takesWrites(id) ? store.find(id) : Optional.empty();
    }

    private boolean takesWrites(long id) {
        VolumeAncestry ancestry = ancestries.get(id);
        return ancestry != null && ancestry.takesWrites();
    }

    /**
     * Commits an edit of a record under {@link LocalRecords#PREFIX}. The edit is on disk when this returns. The call
     * does not wait for an entry that is being applied.
     */
    public void commitLocal(Records.Edit edit) throws IOException {
        records.commit(List.of(edit));
    }

    /**
     * Whether this node has joined {@code group}, and has not been released from it since. Only the catalog's replica
     * keeps these records.
     */
    public boolean hasHeld(int group) {
        return records.has(HELD + group);
    }

    public void setHeld(int group, boolean held) throws IOException {
        if (held != hasHeld(group)) {
            records.commit(List.of(held ? new Records.Put(HELD + group, "true") : new Records.Remove(HELD + group)));
        }
    }

    /** The lowest store sequence number that a change by the entry at {@code index}, or by a later one, can have. */
    public static long firstSequenceOf(long index) {
        return index * SEQUENCES_PER_ENTRY;
    }

    /**
     * Applies a committed entry. Returns false if the entry is ignored, because it was created in another term than it
     * was logged in. If this throws, call {@link #rewind} before applying another entry.
     */
    @Override
    public synchronized boolean apply(LogEntryProto logged) throws IOException {
        Position next = applied.at(logged.getTerm(), logged.getIndex());
        boolean valid = true;
        if (logged.hasConfigurationEntry()) {
            next = next.with(
                    logged.getConfigurationEntry().getPeersList().stream()
                            .collect(Collectors.toMap(peer -> peer.getId().toStringUtf8(), Replica::hostOf)),
                    logged.getConfigurationEntry().getOldPeersCount() > 0);
        } else if (logged.hasStateMachineLogEntry()) {
            LogEntry entry = new LogEntry(logged.getStateMachineLogEntry().getLogData());
            valid = entry.term() == logged.getTerm();
            leaderHasResigned = valid && entry.isResignation();
            if (valid) {
                apply(entry, next);
                if (entry.isDigest()) {
                    onDigestEntry.accept(this);
                }
            }
        }
        applied = next;
        notifyAll();
        return valid;
    }

    private static String hostOf(RaftPeerProto peer) {
        return peer.getAddress().replaceAll("^\\[|]?:\\d+$", "");
    }

    private void apply(LogEntry entry, Position next) throws IOException {
        store.replicaAccess().numberChangesFrom(firstSequenceOf(next.index()));
        ControlEntry control = entry.controlEntry();
        if (control == null) {
            batch.load(entry.body());
            batch.applyTo(store, this::takesWrites);
            return;
        }
        control = control.applicableTo(ancestries);
        List<Records.Edit> edits = new ArrayList<>(control.edits());
        for (StoreChange change : control.changes()) {
            edits.addAll(AncestryRecords.editsFor(change, next.index(), ancestries));
        }
        commitControlEntry(new PendingControlEntry(new ControlEntry(control.changes(), edits), next, false));
    }

    private void commitControlEntry(PendingControlEntry pending) throws IOException {
        synchronized (durability) {
            store.replicaAccess().flush();
            if (!pending.entry().changes().isEmpty() || pending.dropsLog()) {
                records.commit(List.of(new Records.Put(PENDING, JSON.writeValueAsString(pending))));
            }
            finish(pending);
        }
    }

    private void finish(PendingControlEntry pending) throws IOException {
        for (StoreChange change : pending.entry().changes()) {
            store.apply(localForm(change));
        }
        if (pending.dropsLog()) {
            logFiles.drop();
        }
        List<Records.Edit> edits = new ArrayList<>(pending.entry().edits());
        edits.add(new Records.Put(POSITION, JSON.writeValueAsString(pending.position())));
        edits.add(new Records.Remove(PENDING));
        records.commit(edits);
        durable = pending.position();
        applied = durable;
    }

    /**
     * Adapts a change to this replica's store. Volumes are write-back, because the log already makes writes durable. A
     * snapshot that a resync or a digest has pinned is left for {@link #deleteUnusedVolumes}.
     */
    private StoreChange localForm(StoreChange change) {
        if (change instanceof StoreChange.Create create) {
            return new StoreChange.Create(create.spec().asWriteBack());
        } else if (change instanceof StoreChange.Branch branch) {
            return new StoreChange.Branch(branch.spec().asWriteBack(), branch.snapshot());
        } else if (change instanceof StoreChange.Delete delete) {
            return new StoreChange.Delete(
                    delete.ids().stream().filter(id -> !pins.holds(id)).toList(), delete.owningVolume());
        }
        return change;
    }

    /** Makes the applied position durable, without blocking the entries that are being applied. */
    public void savePosition() throws IOException {
        synchronized (durability) {
            Position reached = applied;
            if (reached.index() > durable.index() && !records.has(PENDING)) {
                store.replicaAccess().flush();
                records.commit(List.of(new Records.Put(POSITION, JSON.writeValueAsString(reached))));
                durable = reached;
            }
        }
    }

    /** Restarts the group at the applied position, with these voters and an empty log. */
    public synchronized void restartWith(Map<String, String> voters) throws IOException {
        moveTo(applied.with(voters, false), new ControlEntry(List.of(), List.of()), true);
    }

    /** Atomically applies an entry that is not from the log, and takes over the position. */
    synchronized void moveTo(Position position, ControlEntry entry, boolean dropsLog) throws IOException {
        leaderHasResigned = false;
        commitControlEntry(new PendingControlEntry(entry, position, dropsLog));
    }

    public synchronized void awaitApplied(long index, Duration timeout) throws IOException {
        clock.awaitOn(this, () -> applied.index() >= index, timeout, "a replica is too far behind");
    }

    /** Deletes the store's volumes and snapshots that neither belong to the group nor are pinned. */
    synchronized void deleteUnusedVolumes() throws IOException {
        List<Long> unused = store.replicaAccess().ids().stream()
                .filter(id -> !ancestries.containsKey(id) && !pins.holds(id))
                .toList();
        // A control entry that is half done may have created a volume, or may still need one.
        if (!unused.isEmpty() && !records.has(PENDING)) {
            // The space is booked under one of the deleted ids, so no volume shows it as awaiting reclaim. The store's
            // total does.
            store.apply(new StoreChange.Delete(unused, unused.get(0)));
        }
    }

    /** Whether the replica has neither founded its group nor been resynced. */
    public boolean isBlank() {
        return applied.voters().isEmpty();
    }

    /**
     * Whether the replica lacks part of what it had at its position. Only a resync makes it fit for its group again.
     */
    public boolean isIncomplete() {
        return records.has(INCOMPLETE);
    }

    /** The volumes and snapshots whose id and ancestry pass the test. */
    public Set<Long> volumeIds(BiPredicate<Long, VolumeAncestry> test) {
        return ancestries.entrySet().stream()
                .filter(ancestry -> test.test(ancestry.getKey(), ancestry.getValue()))
                .map(Map.Entry::getKey)
                .collect(Collectors.toSet());
    }

    /** Deletes volumes and snapshots that are wrong or in the way, which leaves the replica incomplete. */
    public synchronized void discardContent(Set<Long> ids) throws IOException {
        List<Records.Edit> edits = new ArrayList<>(List.of(new Records.Put(INCOMPLETE, "true")));
        ids.forEach(id -> edits.add(AncestryRecords.remove(id)));
        records.commit(edits);
        // A discarded snapshot that stayed in the store would be mistaken for its own fresh copy.
        pins.releaseAll();
        deleteUnusedVolumes();
    }

    /** Whether the catalog may still list volumes or snapshots that went with an accepted loss. */
    public boolean hasUnreconciledLoss() {
        return records.has(ACCEPTED_LOSS);
    }

    public void noteReconciled() throws IOException {
        if (hasUnreconciledLoss()) {
            commitLocal(new Records.Remove(ACCEPTED_LOSS));
        }
    }

    @Override
    public void close() throws IOException {
        store.close();
    }
}
