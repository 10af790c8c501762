package io.blocklane.internal.server.export;

import io.blocklane.internal.server.volume.Volume;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;

/**
 * Shares one poller thread among lanes, by deficit round robin. A round is one turn of the poller's loop, so new
 * commands are seen between any two rounds. While only one lane is in use, nothing is held back. Only the poller thread
 * uses this class.
 */
public final class LaneScheduler {
    /** The credit, in bytes, that the heaviest lane in use gets in each round. */
    private static final int ROUND_BYTES = Volume.MAX_TRANSFER;
    /** The fixed cost of a command, which is charged in addition to its data. */
    private static final int COMMAND_BYTES = 16 * 1024;
    /**
     * The reference for the bytes that one connection may have in flight. A lane that is lighter than the heaviest in
     * use is limited to a part of it, by weight, which keeps the disk's queue short. A connection with nothing in
     * flight may always start a command, however large it is.
     */
    private static final long WINDOW_BYTES = 4L * Volume.MAX_TRANSFER;

    private static final class Share {
        int credit = ROUND_BYTES;
        int quantum = ROUND_BYTES;
    }

    private final Executor nextTurn;
    private final Runnable round = this::runRound;
    private final Map<Lane, Share> shares = new HashMap<>();
    /** The connections that wait for credit. */
    private final List<Flow> waiting = new ArrayList<>();

    private long commands;

    /** @param nextTurn runs an action on the poller thread, after that thread has checked every connection for input */
    public LaneScheduler(Executor nextTurn) {
        this.nextTurn = nextTurn;
    }

    /** Returns whether the flow may start a command while another lane, of {@code rivalWeight}, is busy too. */
    boolean tryStart(Flow flow, int bytes, int rivalWeight) {
        Lane lane = flow.lane();
        int heaviest = Math.max(rivalWeight, lane.weight());
        boolean windowFull = lane.weight() < heaviest && flow.bytes() >= WINDOW_BYTES * lane.weight() / heaviest;
        if (windowFull || flow.queued) {
            return false;
        }
        Share share = shares.computeIfAbsent(lane, unused -> new Share());
        share.quantum = ROUND_BYTES * lane.weight() / heaviest;
        if (share.credit <= 0) {
            if (waiting.isEmpty()) {
                nextTurn.execute(round);
            }
            waiting.add(flow);
            flow.queued = true;
            return false;
        }
        share.credit -= COMMAND_BYTES + bytes;
        flow.lastStart = ++commands;
        return true;
    }

    private void runRound() {
        shares.values().forEach(share -> share.credit = Math.min(share.quantum, share.credit + share.quantum));
        waiting.sort(
                Comparator.<Flow>comparingInt(flow -> -flow.lane().weight()).thenComparingLong(flow -> flow.lastStart));
        waiting.forEach(flow -> flow.resumeAfter(() -> flow.queued = false));
        waiting.clear();
    }
}
