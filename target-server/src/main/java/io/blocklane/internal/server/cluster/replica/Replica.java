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
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeChange;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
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
 * This node's copy of a group: a store, and how far into the log it has come. Writes go to the store unsynced. After a
 * crash it has everything up to the durable position and some of what followed, and replaying from there mends that.
 */
public final class Replica implements LogConsumer, Closeable {
    public static final ObjectMapper JSON = new ObjectMapper();

    static final String ANCESTRY_PREFIX = "line/";

    /** The record of the oldest catalog version by which a leader of this group may serve. */
    public static final String CATALOG_VERSION = "catalog-version";

    /** The record of the serial number of the last intent that the group has carried out. */
    public static final String SERIAL = "serial";

    static final String POSITION = LocalRecords.PREFIX + "position";
    private static final String PENDING = LocalRecords.PREFIX + "pending";
    private static final String HORIZON = LocalRecords.PREFIX + "horizon";
    static final String INCOMPLETE = LocalRecords.PREFIX + "incomplete";
    /** Set at a close in good order, and removed at the next open. */
    public static final String VERIFIED = LocalRecords.PREFIX + "verified";
    /** Set by a whole copy, and removed once all replicas have agreed. */
    public static final String COPIED = LocalRecords.PREFIX + "copied";

    static final String ACCEPTED_LOSS = LocalRecords.PREFIX + "accepted-loss";
    private static final String CLUSTER = LocalRecords.PREFIX + "cluster";
    private static final String HELD = LocalRecords.PREFIX + "held/";
    /** An entry's changes get sequence numbers from its index times this, which leaves room for all of them. */
    private static final long SEQUENCES_PER_ENTRY = 4096;

    /** A step with its place in the log. It is noted before it is begun, so that a crash cannot leave it half done. */
    record PendingControlEntry(
            @JsonProperty("step") ControlEntry step,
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
    private final BlockBatch batch = new BlockBatch();
    /** Orders the writes of the position. Taken after the replica's own lock, which a checkpoint does without. */
    private final Object durability = new Object();

    private volatile Position applied = Position.BLANK;
    private volatile Position durable = Position.BLANK;

    private Replica(
            Store store, ReplicaRecords records, LogFiles logFiles, Clock clock, Consumer<Replica> onDigestEntry) {
        this.store = store;
        this.records = records;
        this.logFiles = logFiles;
        this.clock = clock;
        this.onDigestEntry = onDigestEntry;
        ancestries = records.ancestries();
        raftState = new RaftState(records);
    }

    /**
     * @param onEdits hears of every record that there is, and of each change
     * @param onDigestEntry is called when a digest entry has been applied, before the next entry is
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

    public SnapshotPins pins() {
        return pins;
    }

    public String record(String key) {
        return records.get(key);
    }

    public long number(String key) {
        return records.has(key) ? Long.parseLong(records.get(key)) : 0;
    }

    public static String noteKey(long volume) {
        return "note/" + volume;
    }

    /** Of the group's volumes and snapshots, by id. */
    public Map<Long, VolumeAncestry> ancestries() {
        return ancestries;
    }

    /** The id of the cluster whose data this is: {@code id}, the first time that it is asked. */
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
        VolumeAncestry line = ancestries.get(id);
        return line != null && line.takesWrites();
    }

    /** For a record under {@link LocalRecords#PREFIX}. It is on disk when this returns, and does not wait for an entry that is being applied. */
    public void commitLocal(Records.Edit edit) throws IOException {
        records.commit(List.of(edit));
    }

    /** For the catalog's replica: whether this node has been in that group, and has not been released since. */
    public boolean hasHeld(int group) {
        return records.has(HELD + group);
    }

    public void setHeld(int group, boolean held) throws IOException {
        if (held != hasHeld(group)) {
            records.commit(List.of(held ? new Records.Put(HELD + group, "true") : new Records.Remove(HELD + group)));
        }
    }

    /** Every change that a later entry made has this sequence number in the store, or a higher one. */
    public static long sequenceAfter(long index) {
        return (index + 1) * SEQUENCES_PER_ENTRY;
    }

    /** Returns false if the entry is void. If it throws, call {@link #rewind} before any other. */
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
        store.replicaAccess().numberChangesFrom(sequenceAfter(next.index() - 1));
        ControlEntry step = entry.controlEntry();
        if (step == null) {
            batch.load(entry.body());
            batch.applyTo(store, this::takesWrites);
            return;
        }
        step = step.applicableTo(ancestries);
        List<Records.Edit> edits = new ArrayList<>(step.edits());
        for (VolumeChange change : step.changes()) {
            traceAncestries(change, next.index(), edits);
        }
        commitControlEntry(new PendingControlEntry(new ControlEntry(step.changes(), edits), next, false));
    }

    private void traceAncestries(VolumeChange change, long index, List<Records.Edit> edits) throws IOException {
        if (change instanceof VolumeChange.Create create) {
            edits.add(put(create.spec().id(), VolumeAncestry.startingAt(index)));
        } else if (change instanceof VolumeChange.Branch branch) {
            edits.add(put(branch.spec().id(), line(branch.snapshot()).branchAt(index)));
        } else if (change instanceof VolumeChange.Snapshot snapshot) {
            for (Map.Entry<Long, Long> source : snapshot.sources().entrySet()) {
                edits.add(put(source.getKey(), line(source.getValue()).frozenAt(index)));
            }
        } else if (change instanceof VolumeChange.Delete delete) {
            delete.ids()
                    .forEach(id -> edits.addAll(
                            List.of(new Records.Remove(ANCESTRY_PREFIX + id), new Records.Remove(noteKey(id)))));
        }
    }

    private VolumeAncestry line(long id) throws IOException {
        VolumeAncestry line = ancestries.get(id);
        if (line == null) {
            throw new IOException("the log names the unknown volume " + id);
        }
        return line;
    }

    private static Records.Edit put(long id, VolumeAncestry line) throws IOException {
        return new Records.Put(ANCESTRY_PREFIX + id, JSON.writeValueAsString(line));
    }

    private void commitControlEntry(PendingControlEntry turn) throws IOException {
        synchronized (durability) {
            store.replicaAccess().flush();
            if (!turn.step().changes().isEmpty() || turn.dropsLog()) {
                records.commit(List.of(new Records.Put(PENDING, JSON.writeValueAsString(turn))));
            }
            finish(turn);
        }
    }

    private void finish(PendingControlEntry turn) throws IOException {
        for (VolumeChange change : turn.step().changes()) {
            store.apply(localForm(change));
        }
        if (turn.dropsLog()) {
            logFiles.drop();
        }
        List<Records.Edit> edits = new ArrayList<>(turn.step().edits());
        edits.add(new Records.Put(POSITION, JSON.writeValueAsString(turn.position())));
        edits.add(new Records.Remove(PENDING));
        records.commit(edits);
        durable = turn.position();
        applied = durable;
    }

    /** The log makes writes durable, so the store need not. A snapshot that is being copied outlives its deletion. */
    private VolumeChange localForm(VolumeChange change) {
        if (change instanceof VolumeChange.Create create) {
            return new VolumeChange.Create(create.spec().asWriteBack());
        } else if (change instanceof VolumeChange.Branch branch) {
            return new VolumeChange.Branch(branch.spec().asWriteBack(), branch.snapshot());
        } else if (change instanceof VolumeChange.Delete delete) {
            return new VolumeChange.Delete(
                    delete.ids().stream().filter(id -> !pins.holds(id)).toList(), delete.account());
        }
        return change;
    }

    /** Makes what is applied durable, without holding up what is being applied. */
    public void checkpoint() throws IOException {
        synchronized (durability) {
            Position reached = applied;
            if (reached.index() > durable.index() && !records.has(PENDING)) {
                store.replicaAccess().flush();
                records.commit(List.of(new Records.Put(POSITION, JSON.writeValueAsString(reached))));
                durable = reached;
            }
        }
    }

    /** Starts afresh from here, with these voters and an empty log. */
    public synchronized void restartWith(Map<String, String> voters) throws IOException {
        commitControlEntry(
                new PendingControlEntry(new ControlEntry(List.of(), List.of()), applied.with(voters, false), true));
    }

    public synchronized void awaitApplied(long index, Duration timeout) throws IOException {
        clock.awaitOn(this, () -> applied.index() >= index, timeout, "a replica is too far behind");
    }

    // For copies.

    /** The image stays until {@link #releaseResyncSnapshot}. It replaces any earlier one of that holder. */
    public synchronized ResyncSnapshot takeResyncSnapshot(String holder) throws IOException {
        releaseResyncSnapshot(holder);
        Map<Long, Long> heads = new HashMap<>();
        List<ResyncSnapshot.Item> items = new ArrayList<>();
        for (Map.Entry<Long, VolumeAncestry> line : ancestries.entrySet()) {
            long id = line.getKey();
            long frozen = line.getValue().takesWrites() ? SnapshotPins.newLocalId() : id;
            pins.add(holder, frozen);
            if (frozen != id) {
                heads.put(frozen, id);
            }
            items.add(new ResyncSnapshot.Item(
                    store.find(id).orElseThrow().spec(),
                    frozen,
                    line.getValue().frozenAt(applied.index()),
                    store.replicaAccess().treeOf(id)));
        }
        store.apply(new VolumeChange.Snapshot(heads));
        return new ResyncSnapshot(applied, items, records.replicated(), number(HORIZON));
    }

    public synchronized void releaseResyncSnapshot(String holder) throws IOException {
        pins.release(holder);
        deleteUnusedVolumes();
    }

    /** Deletes what neither the group nor a copy has a use for. */
    private void deleteUnusedVolumes() throws IOException {
        List<Long> unused = store.replicaAccess().ids().stream()
                .filter(id -> !ancestries.containsKey(id) && !pins.holds(id))
                .toList();
        // A step that is half done may have made a volume, or still need one.
        if (!unused.isEmpty() && !records.has(PENDING)) {
            store.apply(new VolumeChange.Delete(unused, unused.get(0)));
        }
    }

    /** What is copied in has neither its true sequence numbers nor its tombstones. */
    public synchronized void expectCopyOf(ResyncSnapshot image) throws IOException {
        records.commit(List.of(new Records.Put(
                HORIZON,
                Long.toString(Math.max(number(HORIZON), image.position().index())))));
    }

    /** Keeps a snapshot that was copied whole, so that a later attempt need not copy it again. */
    public synchronized void keep(ResyncSnapshot.Item snapshot) throws IOException {
        records.commit(List.of(put(snapshot.spec().id(), snapshot.line())));
    }

    /** Becomes the image, in one step. {@code branches} give the volumes their content. */
    public synchronized void become(ResyncSnapshot image, List<VolumeChange> branches) throws IOException {
        List<Records.Edit> edits = new ArrayList<>();
        records.replicated().keySet().stream()
                .filter(key -> !image.records().containsKey(key))
                .forEach(key -> edits.add(new Records.Remove(key)));
        image.records().forEach((key, value) -> {
            if (!records.has(key) || !value.equals(records.get(key))) {
                edits.add(new Records.Put(key, value));
            }
        });
        if (isBlank() || isIncomplete()) {
            edits.add(new Records.Put(COPIED, "true"));
        }
        edits.add(new Records.Remove(INCOMPLETE));
        edits.add(new Records.Remove(ACCEPTED_LOSS));
        commitControlEntry(new PendingControlEntry(new ControlEntry(branches, edits), image.position(), true));
    }

    /** Whether it has neither founded its group nor been copied. */
    public boolean isBlank() {
        return applied.voters().isEmpty();
    }

    /** Whether it lacks part of what it had at its position. Only a copy makes it fit for its group again. */
    public boolean isIncomplete() {
        return records.has(INCOMPLETE);
    }

    /** The volumes and snapshots whose id and ancestry pass the test. */
    public Set<Long> volumeIds(BiPredicate<Long, VolumeAncestry> test) {
        return ancestries.entrySet().stream()
                .filter(line -> test.test(line.getKey(), line.getValue()))
                .map(Map.Entry::getKey)
                .collect(Collectors.toSet());
    }

    /** Deletes volumes and snapshots that are wrong or in the way, which leaves the replica incomplete. */
    public synchronized void discardContent(Set<Long> ids) throws IOException {
        List<Records.Edit> edits = new ArrayList<>(List.of(new Records.Put(INCOMPLETE, "true")));
        ids.forEach(id -> edits.add(new Records.Remove(ANCESTRY_PREFIX + id)));
        records.commit(edits);
        // A snapshot that stayed in the store would pass for its own fresh copy.
        pins.releaseAll();
        deleteUnusedVolumes();
    }

    /** Takes what the store has now for the truth, on an administrator's word. */
    synchronized void acceptLoss() throws IOException {
        List<Records.Edit> edits = new ArrayList<>(List.of(
                new Records.Remove(INCOMPLETE), new Records.Remove(VERIFIED), new Records.Put(ACCEPTED_LOSS, "true")));
        volumeIds((id, line) -> store.find(id).isEmpty())
                .forEach(id -> edits.add(new Records.Remove(ANCESTRY_PREFIX + id)));
        records.commit(edits);
        raftState.forgetLogEnd();
    }

    /** Whether the catalog may still list what went with an accepted loss. */
    public boolean hasUnreconciledLoss() {
        return records.has(ACCEPTED_LOSS);
    }

    public void noteReconciled() throws IOException {
        if (hasUnreconciledLoss()) {
            commitLocal(new Records.Remove(ACCEPTED_LOSS));
        }
    }

    /** For a salvaged store, before it is opened as a replica: that would delete the volumes whose line is lost. */
    static void supplyLostAncestries(Store store) throws IOException {
        Map<String, String> known = store.withPrefix(ANCESTRY_PREFIX);
        List<Records.Edit> edits = new ArrayList<>();
        for (long id : store.replicaAccess().ids()) {
            if (!known.containsKey(ANCESTRY_PREFIX + id) && !SnapshotPins.isLocal(id)) {
                // No entry has a negative index, so the line shares nothing with any other.
                VolumeAncestry line = VolumeAncestry.startingAt(-id);
                edits.add(put(id, store.replicaAccess().isSnapshot(id) ? line.frozenAt(-id) : line));
            }
        }
        store.commit(edits);
    }

    @Override
    public void close() throws IOException {
        store.close();
    }
}
