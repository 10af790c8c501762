package io.blocklane.internal.server.net.tcp;

import io.netty.channel.SelectStrategy;
import io.netty.util.IntSupplier;
import java.time.Duration;

/**
 * Makes an event loop busy-poll for a while before it sleeps, because waking the thread costs more than serving a read.
 */
final class SpinBeforeSleep implements SelectStrategy {
    private final long spinNanos;
    private boolean busy;
    private long lastWork;

    SpinBeforeSleep(Duration spin) {
        spinNanos = spin.toNanos();
    }

    @Override
    @SuppressWarnings("ThreadPriorityCheck") // only speed depends on it
    public int calculateStrategy(IntSupplier readySockets, boolean hasTasks) throws Exception {
        long now = System.nanoTime();
        if (busy) {
            lastWork = now;
        } else if (!hasTasks) {
            if (now - lastWork >= spinNanos) {
                busy = true;
                return SELECT;
            }
            // The thread that this poller is waiting for may need this core.
            Thread.yield();
        }
        int ready = readySockets.get();
        busy = hasTasks || ready > 0;
        return ready;
    }
}
