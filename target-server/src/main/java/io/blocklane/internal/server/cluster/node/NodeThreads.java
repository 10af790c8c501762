package io.blocklane.internal.server.cluster.node;

import java.util.concurrent.Executor;

/** Runs a node's work. A server uses {@link SystemThreads}. A test runs all of it in its own thread. */
public interface NodeThreads extends AutoCloseable {
    /** Work that a server gives a thread of its own. */
    interface Worker {
        /** Whether {@link #step} has something to do at once. */
        boolean isReady();

        /** Waits for work, and does one piece of it. Returns false once the worker has ended. */
        boolean step();
    }

    /** For tasks that may block. They can run side by side. */
    Executor background();

    /** Runs tasks one after another, in order. */
    Executor serial();

    void start(String name, Worker worker);

    /** Calls {@code tick} many times a second, until {@link #stopTicker}. A tick must not block. */
    void startTicker(Runnable tick);

    /** Returns once no tick is running. */
    void stopTicker();

    @Override
    void close();
}
