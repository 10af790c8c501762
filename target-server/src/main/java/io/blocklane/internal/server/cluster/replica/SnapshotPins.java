package io.blocklane.internal.server.cluster.replica;

import java.security.SecureRandom;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The snapshots that copies and digests are using, by their holder: the node that makes the copy, or the round. */
public final class SnapshotPins {
    /** Far above the ids that the catalog gives out. */
    private static final long FIRST_LOCAL_ID = 1L << 61;

    private static final SecureRandom RANDOM = new SecureRandom();

    private final Map<String, Set<Long>> byHolder = new ConcurrentHashMap<>();

    /** For a volume that only this replica has. A store never takes an id twice. */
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
