package io.blocklane.internal.server.net.tcp;

import io.blocklane.internal.server.net.SpinBudget;
import io.netty.channel.SelectStrategy;
import io.netty.util.IntSupplier;
import java.time.Duration;

/** Makes an event loop busy-poll before it sleeps, for as long as its {@link SpinBudget} allows. */
final class SpinBeforeSleep implements SelectStrategy {
    private final SpinBudget budget;
    private boolean busy;
    private boolean slept;

    SpinBeforeSleep(Duration spin) {
        budget = new SpinBudget(spin);
    }

    @Override
    @SuppressWarnings("ThreadPriorityCheck") // only speed depends on it
    public int calculateStrategy(IntSupplier readySockets, boolean hasTasks) throws Exception {
        long now = System.nanoTime();
        // Netty does not tell when a sleep ends, so the work that follows one is counted only from here.
        if (slept || hasTasks) {
            slept = false;
            budget.work(now);
        } else if (!busy) {
            if (!budget.shouldSpin(now)) {
                slept = true;
                return SELECT;
            }
            // The thread that this poller is waiting for may need this core.
            Thread.yield();
        }
        int ready = readySockets.get();
        busy = hasTasks || ready > 0;
        if (ready > 0) {
            budget.work(System.nanoTime());
        }
        return ready;
    }
}
