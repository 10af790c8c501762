package io.blocklane.internal.server.export;

import java.util.concurrent.Executor;

/**
 * The commands of one connection, as the lanes and the rate caps see them. A protocol asks {@link #tryStart} before it
 * gives a command a buffer, and calls {@link #finish} when it takes the buffer back. The connection's poller thread
 * owns the flow.
 */
public final class Flow {
    private final Lane lane;
    private final Lanes lanes;
    private final LaneScheduler scheduler;
    private final Executor pollerThread;
    private final Runnable retry;
    private int commands;
    private long bytes;

    /** Whether the flow waits in the scheduler's queue. */
    boolean queued;

    /**
     * The scheduler's command count when this flow last started a command. Among flows of equal weight, the lowest
     * value goes first.
     */
    long lastStart;

    /** @param retry runs on the poller thread when a command that was held back may be able to start */
    public Flow(Lane lane, Lanes lanes, LaneScheduler scheduler, Executor pollerThread, Runnable retry) {
        this.lane = lane;
        this.lanes = lanes;
        this.scheduler = scheduler;
        this.pollerThread = pollerThread;
        this.retry = retry;
    }

    /**
     * Returns whether the lane's share lets a command start now.
     *
     * @param transferBytes the data that moves between the host and the server
     * @param scratchBytes further data that the command moves inside the server
     */
    public boolean tryStart(int transferBytes, int scratchBytes) {
        int cost = transferBytes + scratchBytes;
        // A command without data, such as an idle host's path check, does not make its lane count as busy.
        int rivalWeight = cost == 0 ? 0 : lanes.use(lane);
        if (rivalWeight > 0 && !scheduler.tryStart(this, cost, rivalWeight)) {
            return false;
        }
        commands++;
        bytes += transferBytes;
        return true;
    }

    public void finish(int transferBytes) {
        commands--;
        bytes -= transferBytes;
    }

    /** The number of commands that have started and not finished. */
    public int commands() {
        return commands;
    }

    long bytes() {
        return bytes;
    }

    Lane lane() {
        return lane;
    }

    /**
     * Runs {@code action} on the poller thread, and then lets the protocol retry the commands that were held back. Any
     * thread may call this.
     */
    void resumeAfter(Runnable action) {
        pollerThread.execute(() -> {
            action.run();
            retry.run();
        });
    }
}
