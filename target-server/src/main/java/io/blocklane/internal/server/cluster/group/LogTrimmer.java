package io.blocklane.internal.server.cluster.group;

import io.blocklane.internal.server.cluster.membership.Gossip;
import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.raft.RaftMember;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.common.Debounce;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.BooleanSupplier;

/**
 * Periodically saves a replica's durable position, records how far its log is synced, and purges the log entries that
 * are no longer needed.
 */
public final class LogTrimmer {
    /** Bounds the log replay after a crash, and the data that a resync then sends twice. */
    private static final long BYTES_PER_SAVE = 32 << 20;

    private static final Duration SAVE_DELAY = Duration.ofSeconds(5);
    /** While another replica is catching up, the log may grow to this many times its configured size. */
    private static final int MAX_GROWTH = 64;

    /**
     * How often the log's end is recorded. After a crash, the loss of entries that are younger than this cannot be
     * detected.
     */
    private static final Duration LOG_END_INTERVAL = Duration.ofSeconds(1);

    /** A saved position: its log index, and the bytes that the member had applied by then. */
    private record Mark(long index, long bytes) {}

    private final NodeContext node;
    private final int group;
    private final Gossip gossip;
    private final BooleanSupplier diskHasRoom;
    private final Deque<Mark> marks = new ArrayDeque<>();
    private final Debounce waiting;
    private long logEndDue;

    public LogTrimmer(NodeContext node, int group, Gossip gossip, BooleanSupplier diskHasRoom) {
        this.node = node;
        this.group = group;
        this.gossip = gossip;
        this.diskHasRoom = diskHasRoom;
        waiting = new Debounce(node.clock());
        logEndDue = node.clock().nanoTime();
    }

    /**
     * Resets the saved positions. Call this each time that the replica joins its group, because a new member counts
     * its applied bytes from zero.
     */
    void restart(Replica replica) {
        marks.clear();
        marks.add(new Mark(replica.durable().index(), 0));
        waiting.reset();
        logEndDue = node.clock().nanoTime();
    }

    void run(Replica replica, RaftMember member) throws IOException {
        if (node.clock().hasReached(logEndDue)) {
            logEndDue = node.clock().after(LOG_END_INTERVAL);
            member.saveLogEnd();
        }
        long bytes = member.appliedBytes();
        long unmarked = bytes - marks.getLast().bytes();
        boolean aged = waiting.isUnchangedFor(unmarked == 0 ? null : marks.getLast(), SAVE_DELAY);
        if (aged || unmarked >= Math.min(BYTES_PER_SAVE, node.options().logBytes())) {
            replica.savePosition();
            marks.add(new Mark(replica.durable().index(), bytes));
        }
        long size = node.options().logBytes();
        while (marks.size() > 1 && bytes - marks.getFirst().bytes() > size) {
            if (isNeeded(marks.getFirst().index(), member.logStart())
                    && bytes - marks.getFirst().bytes() < MAX_GROWTH * size
                    && diskHasRoom.getAsBoolean()) {
                return;
            }
            member.purgeBefore(marks.removeFirst().index());
        }
    }

    /**
     * Whether a lagging replica still needs the entries before {@code index}. If they were purged under steady writes,
     * a long resync would end behind the log's start every time.
     */
    private boolean isNeeded(long index, long start) {
        return gossip.reports().keySet().stream()
                .flatMap(name -> gossip.replica(name, group).stream())
                .anyMatch(part -> part.fault() == null && part.needs() < index && part.needs() + 1 >= start);
    }
}
