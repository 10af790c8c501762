package io.blocklane.internal.server.cluster;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.volume.Records;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeChange;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.proto.RaftProtos.RaftPeerProto;

/**
 * This node's copy of a group: a store, and how far into the log it has come. Writes go to the store unsynced. After a
 * crash it has everything up to the durable position and some of what followed, and replaying from there mends that.
 */
final class Replica implements Closeable {
    static final ObjectMapper JSON = new ObjectMapper();

    static final String LINES = "line/";
    /** These records are the replica's own. All others are the same on every one. */
    static final String LOCAL = "local/";

    private static final String POSITION = LOCAL + "position";
    private static final String PENDING = LOCAL + "pending";
    private static final String HORIZON = LOCAL + "horizon";
    static final String INCOMPLETE = LOCAL + "incomplete";
    /** Set at a close in good order, and removed at the next open. */
    static final String VERIFIED = LOCAL + "verified";
    /** Set by a whole copy, and removed once all replicas have agreed. */
    static final String COPIED = LOCAL + "copied";

    static final String ACCEPTED_LOSS = LOCAL + "accepted-loss";
    private static final String CLUSTER = LOCAL + "cluster";
    private static final String HELD = LOCAL + "held/";
    /** An entry's changes get sequence numbers from its index times this, which leaves room for all of them. */
    private static final long SEQUENCES_PER_ENTRY = 4096;

    /** A step with its place in the log. It is noted before it is begun, so that a crash cannot leave it half done. */
    record Turn(
            @JsonProperty("step") Step step,
            @JsonProperty("position") Position position,
            @JsonProperty("dropsLog") boolean dropsLog) {}

    private final Store store;
    private final LogFiles logFiles;
    private final RaftState raftState = new RaftState(this);
    private final Consumer<List<Records.Edit>> onEdits;
    private final Consumer<Replica> onDigestEntry;
    private final Map<String, String> records = new ConcurrentHashMap<>();
    private final Map<Long, Line> lines = new ConcurrentHashMap<>();
    private final Pins pins = new Pins();
    private final Batch batch = new Batch();
    /** Orders the writes of the position. Taken after the replica's own lock, which a checkpoint does without. */
    private final Object durability = new Object();

    private volatile Position applied = Position.BLANK;
    private volatile Position durable = Position.BLANK;

    private Replica(
            Store store, LogFiles logFiles, Consumer<List<Records.Edit>> onEdits, Consumer<Replica> onDigestEntry) {
        this.logFiles = logFiles;
        this.onDigestEntry = onDigestEntry;
        this.store = store;
        this.onEdits = onEdits;
    }

    /**
     * @param onEdits hears of every record that there is, and of each change
     * @param onDigestEntry is called when a digest entry has been applied, before the next entry is
     */
    static Replica open(
            NodeOptions options, int group, Consumer<List<Records.Edit>> onEdits, Consumer<Replica> onDigestEntry)
            throws IOException {
        Store store = Store.open(options.directoryOf(group), options.store());
        try {
            Replica replica =
                    new Replica(store, new LogFiles(group, options.directoryOf(group)), onEdits, onDigestEntry);
            replica.publish(store.withPrefix("").entrySet().stream()
                    .<Records.Edit>map(record -> new Records.Put(record.getKey(), record.getValue()))
                    .toList());
            replica.rewind();
            return replica;
        } catch (IOException | RuntimeException e) {
            store.close();
            throw e;
        }
    }

    /** Goes back to the durable position, for the log to be replayed from there. */
    synchronized void rewind() throws IOException {
        durable = positionIn(records);
        applied = durable;
        String pending = records.get(PENDING);
        if (pending != null) {
            finish(JSON.readValue(pending, Turn.class));
        }
        collect();
    }

    static Position positionIn(Map<String, String> records) throws IOException {
        String position = records.get(POSITION);
        return position == null ? Position.BLANK : JSON.readValue(position, Position.class);
    }

    Store store() {
        return store;
    }

    LogFiles logFiles() {
        return logFiles;
    }

    RaftState raftState() {
        return raftState;
    }

    Position applied() {
        return applied;
    }

    Position durable() {
        return durable;
    }

    Pins pins() {
        return pins;
    }

    String record(String key) {
        return records.getOrDefault(key, "");
    }

    long number(String key) {
        return Long.parseLong(records.getOrDefault(key, "0"));
    }

    static String noteKey(long volume) {
        return "note/" + volume;
    }

    /** Of the group's volumes and snapshots, by id. */
    Map<Long, Line> lines() {
        return Collections.unmodifiableMap(lines);
    }

    /** The id of the cluster whose data this is: {@code id}, the first time that it is asked. */
    synchronized String bindToCluster(String id) throws IOException {
        if (!records.containsKey(CLUSTER)) {
            commit(List.of(new Records.Put(CLUSTER, id)));
        }
        return record(CLUSTER);
    }

    boolean hasVolumes() {
        return !lines.isEmpty();
    }

    Optional<Volume> writable(long id) {
        return takesWrites(id) ? store.find(id) : Optional.empty();
    }

    private boolean takesWrites(long id) {
        Line line = lines.get(id);
        return line != null && line.takesWrites();
    }

    /** For a record under {@link #LOCAL}. It is on disk when this returns, and does not wait for an entry that is being applied. */
    void commitLocal(Records.Edit edit) throws IOException {
        commit(List.of(edit));
    }

    /** For the catalog's replica: whether this node has been in that group, and has not been released since. */
    boolean hasHeld(int group) {
        return records.containsKey(HELD + group);
    }

    void setHeld(int group, boolean held) throws IOException {
        if (held != hasHeld(group)) {
            commit(List.of(held ? new Records.Put(HELD + group, "true") : new Records.Remove(HELD + group)));
        }
    }

    /** Every change that a later entry made has this sequence number in the store, or a higher one. */
    static long sequenceAfter(long index) {
        return (index + 1) * SEQUENCES_PER_ENTRY;
    }

    /** Returns false if the entry is void. If it throws, call {@link #rewind} before any other. */
    synchronized boolean apply(LogEntryProto logged) throws IOException {
        Position next = applied.at(logged.getTerm(), logged.getIndex());
        boolean valid = true;
        if (logged.hasConfigurationEntry()) {
            next = next.with(
                    logged.getConfigurationEntry().getPeersList().stream()
                            .collect(Collectors.toMap(peer -> peer.getId().toStringUtf8(), Replica::hostOf)),
                    logged.getConfigurationEntry().getOldPeersCount() > 0);
        } else if (logged.hasStateMachineLogEntry()) {
            Entry entry = new Entry(logged.getStateMachineLogEntry().getLogData());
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

    private void apply(Entry entry, Position next) throws IOException {
        store.replicaAccess().numberChangesFrom(sequenceAfter(next.index() - 1));
        Step step = entry.step();
        if (step == null) {
            batch.load(entry.body());
            batch.applyTo(store, this::takesWrites);
            return;
        }
        step = step.applicableTo(lines);
        List<Records.Edit> edits = new ArrayList<>(step.edits());
        for (VolumeChange change : step.changes()) {
            traceLines(change, next.index(), edits);
        }
        take(new Turn(new Step(step.changes(), edits), next, false));
    }

    private void traceLines(VolumeChange change, long index, List<Records.Edit> edits) throws IOException {
        if (change instanceof VolumeChange.Create create) {
            edits.add(put(create.spec().id(), Line.startingAt(index)));
        } else if (change instanceof VolumeChange.Branch branch) {
            edits.add(put(branch.spec().id(), line(branch.snapshot()).branchAt(index)));
        } else if (change instanceof VolumeChange.Snapshot snapshot) {
            for (Map.Entry<Long, Long> source : snapshot.sources().entrySet()) {
                edits.add(put(source.getKey(), line(source.getValue()).frozenAt(index)));
            }
        } else if (change instanceof VolumeChange.Delete delete) {
            delete.ids()
                    .forEach(id ->
                            edits.addAll(List.of(new Records.Remove(LINES + id), new Records.Remove(noteKey(id)))));
        }
    }

    private Line line(long id) throws IOException {
        Line line = lines.get(id);
        if (line == null) {
            throw new IOException("the log names the unknown volume " + id);
        }
        return line;
    }

    private static Records.Edit put(long id, Line line) throws IOException {
        return new Records.Put(LINES + id, JSON.writeValueAsString(line));
    }

    private void take(Turn turn) throws IOException {
        synchronized (durability) {
            store.replicaAccess().flush();
            if (!turn.step().changes().isEmpty() || turn.dropsLog()) {
                commit(List.of(new Records.Put(PENDING, JSON.writeValueAsString(turn))));
            }
            finish(turn);
        }
    }

    private void finish(Turn turn) throws IOException {
        for (VolumeChange change : turn.step().changes()) {
            store.apply(localForm(change));
        }
        if (turn.dropsLog()) {
            logFiles.drop();
        }
        List<Records.Edit> edits = new ArrayList<>(turn.step().edits());
        edits.add(new Records.Put(POSITION, JSON.writeValueAsString(turn.position())));
        edits.add(new Records.Remove(PENDING));
        commit(edits);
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

    private void commit(List<Records.Edit> edits) throws IOException {
        store.commit(edits);
        publish(edits);
    }

    private void publish(List<Records.Edit> edits) throws IOException {
        for (Records.Edit edit : edits) {
            String value = edit instanceof Records.Put put ? put.value() : null;
            records.compute(edit.key(), (key, old) -> value);
            if (edit.key().startsWith(LINES)) {
                Line line = value == null ? null : JSON.readValue(value, Line.class);
                lines.compute(Long.parseLong(edit.key().substring(LINES.length())), (id, old) -> line);
            }
        }
        onEdits.accept(edits);
    }

    /** Makes what is applied durable, without holding up what is being applied. */
    void checkpoint() throws IOException {
        synchronized (durability) {
            Position reached = applied;
            if (reached.index() > durable.index() && !records.containsKey(PENDING)) {
                store.replicaAccess().flush();
                commit(List.of(new Records.Put(POSITION, JSON.writeValueAsString(reached))));
                durable = reached;
            }
        }
    }

    /** Starts afresh from here, with these voters and an empty log. */
    synchronized void restartWith(Map<String, String> voters) throws IOException {
        take(new Turn(new Step(List.of(), List.of()), applied.with(voters, false), true));
    }

    synchronized void awaitApplied(long index, Duration timeout) throws IOException {
        Waiting.until(this, () -> applied.index() >= index, timeout, "a replica is too far behind");
    }

    // For copies.

    /** The image stays until {@link #thaw}. It replaces any earlier one of that holder. */
    synchronized Image freeze(String holder) throws IOException {
        thaw(holder);
        Map<Long, Long> heads = new HashMap<>();
        List<Image.Item> items = new ArrayList<>();
        for (Map.Entry<Long, Line> line : lines.entrySet()) {
            long id = line.getKey();
            long frozen = line.getValue().takesWrites() ? Pins.newLocalId() : id;
            pins.add(holder, frozen);
            if (frozen != id) {
                heads.put(frozen, id);
            }
            items.add(new Image.Item(
                    store.find(id).orElseThrow().spec(),
                    frozen,
                    line.getValue().frozenAt(applied.index()),
                    store.replicaAccess().familyOf(id)));
        }
        store.apply(new VolumeChange.Snapshot(heads));
        return new Image(applied, items, sharedRecords(), number(HORIZON));
    }

    private Map<String, String> sharedRecords() {
        Map<String, String> shared = new HashMap<>(records);
        shared.keySet().removeIf(key -> key.startsWith(LOCAL));
        return shared;
    }

    synchronized void thaw(String holder) throws IOException {
        pins.release(holder);
        collect();
    }

    /** Deletes what neither the group nor a copy has a use for. */
    private void collect() throws IOException {
        List<Long> unused = store.replicaAccess().ids().stream()
                .filter(id -> !lines.containsKey(id) && !pins.holds(id))
                .toList();
        // A step that is half done may have made a volume, or still need one.
        if (!unused.isEmpty() && !records.containsKey(PENDING)) {
            store.apply(new VolumeChange.Delete(unused, unused.get(0)));
        }
    }

    /** What is copied in has neither its true sequence numbers nor its tombstones. */
    synchronized void expectCopyOf(Image image) throws IOException {
        commit(List.of(new Records.Put(
                HORIZON,
                Long.toString(Math.max(number(HORIZON), image.position().index())))));
    }

    /** Keeps a snapshot that was copied whole, so that a later attempt need not copy it again. */
    synchronized void keep(Image.Item snapshot) throws IOException {
        commit(List.of(put(snapshot.spec().id(), snapshot.line())));
    }

    /** Becomes the image, in one step. {@code branches} give the volumes their content. */
    synchronized void become(Image image, List<VolumeChange> branches) throws IOException {
        List<Records.Edit> edits = new ArrayList<>();
        sharedRecords().keySet().stream()
                .filter(key -> !image.records().containsKey(key))
                .forEach(key -> edits.add(new Records.Remove(key)));
        image.records().forEach((key, value) -> {
            if (!value.equals(records.get(key))) {
                edits.add(new Records.Put(key, value));
            }
        });
        if (isBlank() || isIncomplete()) {
            edits.add(new Records.Put(COPIED, "true"));
        }
        edits.add(new Records.Remove(INCOMPLETE));
        edits.add(new Records.Remove(ACCEPTED_LOSS));
        take(new Turn(new Step(branches, edits), image.position(), true));
    }

    /** Whether it has neither founded its group nor been copied. */
    boolean isBlank() {
        return applied.voters().isEmpty();
    }

    /** Whether it lacks part of what it had at its position. Only a copy makes it fit for its group again. */
    boolean isIncomplete() {
        return records.containsKey(INCOMPLETE);
    }

    /** The volumes and snapshots whose id and ancestry pass the test. */
    Set<Long> volumeIds(BiPredicate<Long, Line> test) {
        return lines.entrySet().stream()
                .filter(line -> test.test(line.getKey(), line.getValue()))
                .map(Map.Entry::getKey)
                .collect(Collectors.toSet());
    }

    /** Deletes volumes and snapshots that are wrong or in the way, which leaves the replica incomplete. */
    synchronized void discardContent(Set<Long> ids) throws IOException {
        List<Records.Edit> edits = new ArrayList<>(List.of(new Records.Put(INCOMPLETE, "true")));
        ids.forEach(id -> edits.add(new Records.Remove(LINES + id)));
        commit(edits);
        // A snapshot that stayed in the store would pass for its own fresh copy.
        pins.releaseAll();
        collect();
    }

    /** Takes what the store has now for the truth, on an administrator's word. */
    synchronized void acceptLoss() throws IOException {
        List<Records.Edit> edits = new ArrayList<>(List.of(
                new Records.Remove(INCOMPLETE), new Records.Remove(VERIFIED), new Records.Put(ACCEPTED_LOSS, "true")));
        volumeIds((id, line) -> store.find(id).isEmpty()).forEach(id -> edits.add(new Records.Remove(LINES + id)));
        commit(edits);
        raftState.forgetLogEnd();
    }

    /** Whether the catalog may still list what went with an accepted loss. */
    boolean hasUnreconciledLoss() {
        return records.containsKey(ACCEPTED_LOSS);
    }

    void noteReconciled() throws IOException {
        if (hasUnreconciledLoss()) {
            commitLocal(new Records.Remove(ACCEPTED_LOSS));
        }
    }

    /** For a salvaged store, before it is opened as a replica: that would delete the volumes whose line is lost. */
    static void supplyLostLines(Store store) throws IOException {
        Map<String, String> known = store.withPrefix(LINES);
        List<Records.Edit> edits = new ArrayList<>();
        for (long id : store.replicaAccess().ids()) {
            if (!known.containsKey(LINES + id) && !Pins.isLocal(id)) {
                // No entry has a negative index, so the line shares nothing with any other.
                Line line = Line.startingAt(-id);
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
