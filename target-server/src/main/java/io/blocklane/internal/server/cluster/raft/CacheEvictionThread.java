package io.blocklane.internal.server.cluster.raft;

import java.lang.reflect.Field;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.ratis.server.raftlog.RaftLog;
import org.jspecify.annotations.Nullable;

/**
 * The thread that evicts segments from a Ratis log's cache. Ratis 3.3.0 joins this thread while it holds the log's write
 * lock, so closing the log deadlocks if the thread is just then waiting for that lock. Ratis has no setting or hook that
 * avoids this. So the thread is taken out of Ratis's hands, and stopped without a join.
 */
final class CacheEvictionThread {
    /** Null if Ratis had already closed the log. */
    private final @Nullable Thread thread;

    private CacheEvictionThread(@Nullable Thread thread) {
        this.thread = thread;
    }

    /** The thread goes on working, but closing the log no longer stops it or waits for it. */
    static CacheEvictionThread takeFrom(RaftLog log) {
        AtomicReference<?> owned = (AtomicReference<?>) field(field(log, "cacheEviction"), "daemon");
        return new CacheEvictionThread((Thread) owned.getAndSet(null));
    }

    private static Object field(Object owner, String name) {
        try {
            Field field = owner.getClass().getDeclaredField(name);
            field.setAccessible(true);
            return field.get(owner);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("this version of Ratis keeps its cache eviction thread elsewhere", e);
        }
    }

    void stop() {
        if (thread != null) {
            thread.interrupt();
        }
    }
}
