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
 * Hashes of what one replica contained after one entry of the log. Every replica of the group must get the same.
 *
 * @param records of all that is not a volume: the catalog, or the reservations
 * @param volumes of each volume and snapshot, by id
 */
public record Digests(
        @JsonProperty("index") long index,
        @JsonProperty("records") long records,
        @JsonProperty("volumes") Map<Long, Long> volumes) {
    public static Digests of(ResyncSnapshot image, ReplicaAccess store, BooleanSupplier cancelled) throws IOException {
        long index = image.position().index();
        // A copy that broke off may have left snapshots that the log has yet to reach.
        List<ResyncSnapshot.Item> items = image.items().stream()
                .filter(item -> item.line().last().until() <= index)
                .toList();
        Map<Long, Long> contents =
                store.digests(items.stream().map(ResyncSnapshot.Item::frozen).toList(), cancelled);
        Map<Long, Long> volumes = new HashMap<>();
        for (ResyncSnapshot.Item item : items) {
            HashStream64 hash = newHash()
                    .putLong(requireNonNull(contents.get(item.frozen())))
                    .putLong(item.spec().size())
                    .putInt(item.spec().blockSize());
            item.line()
                    .stretches()
                    .forEach(stretch -> hash.putLong(stretch.born()).putLong(stretch.until()));
            volumes.put(item.spec().id(), hash.getAsLong());
        }
        // Each replica writes the ancestries itself, so their text may depend on its version. They are hashed above.
        long records = image.records().entrySet().stream()
                .filter(record -> !record.getKey().startsWith(Replica.ANCESTRY_PREFIX))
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

    /** One digest of all of them, in hex. */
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

    /** The volumes and snapshots for which both have the same digest. */
    public Set<Long> sameIn(Digests other) {
        return volumes.keySet().stream()
                .filter(id -> Objects.equals(volumes.get(id), other.volumes.get(id)))
                .collect(Collectors.toSet());
    }
}
