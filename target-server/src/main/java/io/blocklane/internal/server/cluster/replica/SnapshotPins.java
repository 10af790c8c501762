package io.blocklane.internal.server.cluster.replica;

import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Pins the snapshots that resyncs and digests are using, so that they are not deleted. Each pin has a holder: the node
 * that is resyncing, or the round of digests.
 */
public final class SnapshotPins {
    private final Map<String, Set<Long>> byHolder = new ConcurrentHashMap<>();

    public void add(String holder, long id) {
        byHolder.computeIfAbsent(holder, unused -> ConcurrentHashMap.newKeySet())
                .add(id);
    }

    boolean holds(long id) {
        return byHolder.values().stream().anyMatch(ids -> ids.contains(id));
    }

    public Set<String> holders() {
        return Set.copyOf(byHolder.keySet());
    }

    void releaseAll() {
        byHolder.clear();
    }

    public void release(String holder) {
        byHolder.remove(holder);
    }
}
