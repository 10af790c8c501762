package io.blocklane.internal.server.cluster.node;

import io.blocklane.internal.server.common.Clock;
import io.blocklane.internal.server.common.PeriodicTask;
import java.time.Duration;
import java.util.concurrent.Executor;
import java.util.function.BooleanSupplier;

/**
 * The settings, the clock and the threads of this node. The context holds no reference to any other cluster component.
 */
public record NodeContext(NodeOptions options, Clock clock, NodeThreads threads, BooleanSupplier stopping) {
    public String name() {
        return options.name();
    }

    public boolean isStopping() {
        return stopping.getAsBoolean();
    }

    public Executor background() {
        return threads.background();
    }

    public PeriodicTask every(Duration interval, Runnable work) {
        return new PeriodicTask(clock, background(), interval, work);
    }
}
