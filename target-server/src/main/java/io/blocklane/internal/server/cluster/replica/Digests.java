package io.blocklane.internal.server.cluster.replica;

import static java.util.Objects.requireNonNull;

import com.dynatrace.hash4j.hashing.HashStream64;
import com.dynatrace.hash4j.hashing.Hashing;
import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.server.store.ReplicaAccess;
import java.io.IOException;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;

/**
 * Hashes of what one replica contained after one entry of the log. Every replica of the group must get the same hashes.
 *
 * @param records the hash of the replicated records: the catalog, or the reservations
 * @param volumes the hash of each volume and snapshot, by id
 */
public record Digests(
        @JsonProperty("index") long index,
        @JsonProperty("records") long records,
        @JsonProperty("volumes") Map<Long, Long> volumes) {
    public static Digests of(ResyncSnapshot snapshot, ReplicaAccess store, BooleanSupplier cancelled)
            throws IOException {
        long index = snapshot.position().index();
        // An interrupted resync may have left snapshots that the log has yet to reach.
        List<ResyncSnapshot.Item> items = snapshot.items().stream()
                .filter(item -> item.ancestry().last().until() <= index)
                .toList();
        Map<Long, Long> contents = store.digests(
                items.stream().map(ResyncSnapshot.Item::snapshotId).toList(), cancelled);
        Map<Long, Long> volumes = new HashMap<>();
        for (ResyncSnapshot.Item item : items) {
            HashStream64 hash = newHash()
                    .putLong(requireNonNull(contents.get(item.snapshotId())))
                    .putLong(item.spec().size())
                    .putInt(item.spec().blockSize());
            item.ancestry()
                    .stretches()
                    .forEach(stretch -> hash.putLong(stretch.born()).putLong(stretch.until()));
            volumes.put(item.spec().id(), hash.getAsLong());
        }
        // The ancestry records are left out, because each replica writes them itself and their text may depend on its
        // release. Their values are hashed above.
        long records = snapshot.records().entrySet().stream()
                .filter(record -> !record.getKey().startsWith(AncestryRecords.PREFIX))
                .mapToLong(record -> newHash()
                        .putString(record.getKey())
                        .putString(record.getValue())
                        .getAsLong())
                .sum();
        return new Digests(index, records, volumes);
    }

    private static HashStream64 newHash() {
        return Hashing.xxh3_64().hashStream();
    }

    /** Combines all the hashes into one digest, in hex. */
    public String summary() {
        return HexFormat.of()
                .toHexDigits(records
                        + volumes.entrySet().stream()
                                .mapToLong(volume -> newHash()
                                        .putLong(volume.getKey())
                                        .putLong(volume.getValue())
                                        .getAsLong())
                                .sum());
    }

    /** The ids of the volumes and snapshots that have the same digest here and in {@code other}. */
    public Set<Long> sameIn(Digests other) {
        return volumes.keySet().stream()
                .filter(id -> Objects.equals(volumes.get(id), other.volumes.get(id)))
                .collect(Collectors.toSet());
    }
}
