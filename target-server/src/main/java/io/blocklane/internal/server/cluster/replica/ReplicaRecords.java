package io.blocklane.internal.server.cluster.replica;

import io.blocklane.internal.server.cluster.raft.LocalRecords;
import io.blocklane.internal.server.volume.Records;
import java.io.IOException;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/**
 * All records of a replica's store, kept in memory too. The ancestries among them are kept parsed, since each write
 * needs one.
 */
final class ReplicaRecords implements LocalRecords {
    private final Records store;
    private final Consumer<List<Records.Edit>> onEdits;
    private final Map<String, String> values = new ConcurrentHashMap<>();
    private final Map<Long, VolumeAncestry> ancestries = new ConcurrentHashMap<>();

    private ReplicaRecords(Records store, Consumer<List<Records.Edit>> onEdits) {
        this.store = store;
        this.onEdits = onEdits;
    }

    /** @param onEdits is told of every record that the store has now, and then of each change */
    static ReplicaRecords load(Records store, Consumer<List<Records.Edit>> onEdits) throws IOException {
        ReplicaRecords records = new ReplicaRecords(store, onEdits);
        records.publish(store.withPrefix("").entrySet().stream()
                .<Records.Edit>map(record -> new Records.Put(record.getKey(), record.getValue()))
                .toList());
        return records;
    }

    @Override
    public String get(String key) {
        return values.getOrDefault(key, "");
    }

    boolean has(String key) {
        return values.containsKey(key);
    }

    /** A live view of the ancestries, by the id of each volume and snapshot. */
    Map<Long, VolumeAncestry> ancestries() {
        return Collections.unmodifiableMap(ancestries);
    }

    /** A copy of the records that are the same on every replica. */
    Map<String, String> replicated() {
        Map<String, String> shared = new HashMap<>(values);
        shared.keySet().removeIf(key -> key.startsWith(PREFIX));
        return shared;
    }

    @Override
    public void commitLocal(Records.Edit edit) throws IOException {
        commit(List.of(edit));
    }

    void commit(List<Records.Edit> edits) throws IOException {
        store.commit(edits);
        publish(edits);
    }

    private void publish(List<Records.Edit> edits) throws IOException {
        for (Records.Edit edit : edits) {
            String value = edit instanceof Records.Put put ? put.value() : null;
            values.compute(edit.key(), (key, old) -> value);
            if (edit.key().startsWith(AncestryRecords.PREFIX)) {
                VolumeAncestry ancestry = value == null ? null : Replica.JSON.readValue(value, VolumeAncestry.class);
                ancestries.compute(
                        Long.parseLong(edit.key().substring(AncestryRecords.PREFIX.length())), (id, old) -> ancestry);
            }
        }
        onEdits.accept(edits);
    }
}
