package io.blocklane.internal.server.cluster.replica;

import java.security.SecureRandom;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Pins the snapshots that resyncs and digests are using, so that they are not deleted. Each pin has a holder: the node
 * that is resyncing, or the round of digests.
 */
public final class SnapshotPins {
    /** Local ids start far above the ids that the catalog gives out. */
    private static final long FIRST_LOCAL_ID = 1L << 61;

    private static final SecureRandom RANDOM = new SecureRandom();

    private final Map<String, Set<Long>> byHolder = new ConcurrentHashMap<>();

    /**
     * Returns an id for a volume that only this replica has. The id is random, so that it cannot match one that is
     * left from before a restart, which the store would take as already created.
     */
    public static long newLocalId() {
        return FIRST_LOCAL_ID + RANDOM.nextLong(FIRST_LOCAL_ID);
    }

    public static boolean isLocal(long id) {
        return id >= FIRST_LOCAL_ID;
    }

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
