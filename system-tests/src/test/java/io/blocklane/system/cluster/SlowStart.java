package io.blocklane.system.cluster;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.apache.ratis.util.CodeInjectionForTesting;

/** Draws out the start of a node's Raft members, and notes a snapshot notification that reaches it meanwhile. */
final class SlowStart implements AutoCloseable {
    private static final String STARTING = "RaftServerImpl.startComplete";
    private static final String NOTIFIED = "RaftServerImpl.installSnapshot";

    private final AtomicBoolean starting = new AtomicBoolean();
    private final AtomicBoolean disturbed = new AtomicBoolean();

    SlowStart(String node) {
        CodeInjectionForTesting.put(STARTING, (local, remote, arguments) -> {
            if (local.toString().equals(node)) {
                starting.set(true);
                LockSupport.parkNanos(Duration.ofMillis(600).toNanos());
                starting.set(false);
            }
            return true;
        });
        CodeInjectionForTesting.put(NOTIFIED, (local, remote, arguments) -> {
            disturbed.compareAndSet(false, local.toString().equals(node) && starting.get());
            return true;
        });
    }

    boolean wasDisturbed() {
        return disturbed.get();
    }

    @Override
    public void close() {
        CodeInjectionForTesting.remove(STARTING);
        CodeInjectionForTesting.remove(NOTIFIED);
    }
}
