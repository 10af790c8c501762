package io.blocklane.internal.csi.common;

import io.vertx.grpc.common.GrpcStatus;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** Lets one call at a time work on a volume or a snapshot. Kubernetes repeats a call that it has given up waiting for. */
public final class Locks {
    public interface Work<T> {
        T run() throws IOException;
    }

    private static final Duration UPKEEP_PATIENCE = Duration.ofSeconds(30);

    private final Set<String> held = ConcurrentHashMap.newKeySet();
    private final Map<String, CountDownLatch> upkeep = new ConcurrentHashMap<>();

    /** A second call is refused rather than queued, so that it cannot take effect long after its caller has moved on. */
    public <T> T with(String name, Work<T> work) throws IOException {
        if (!held.add(name)) {
            throw new CsiException(
                    GrpcStatus.ABORTED, "another call for " + CsiException.quote(name) + " is still running");
        }
        try {
            CountDownLatch running = upkeep.get(name);
            if (running != null && !running.await(UPKEEP_PATIENCE.toSeconds(), TimeUnit.SECONDS)) {
                throw new CsiException(
                        GrpcStatus.ABORTED, "a path to " + CsiException.quote(name) + " is still being opened");
            }
            return work.run();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("the driver is stopping");
        } finally {
            held.remove(name);
        }
    }

    /** Does the driver's own periodic work, from one thread, unless a call is running. A call that arrives meanwhile waits for it. */
    public void unlessBusy(String name, Runnable work) {
        CountDownLatch running = new CountDownLatch(1);
        upkeep.put(name, running);
        try {
            if (!held.contains(name)) {
                work.run();
            }
        } finally {
            upkeep.remove(name);
            running.countDown();
        }
    }
}
