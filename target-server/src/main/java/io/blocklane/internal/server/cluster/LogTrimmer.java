package io.blocklane.internal.server.cluster;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;

/** Makes a replica's position and the end of its log durable now and then, and purges what its log need no longer hold. */
final class LogTrimmer {
    /** Bounds the replay after a crash, and what a copy then sends twice. */
    private static final long BYTES_PER_CHECKPOINT = 32 << 20;

    private static final Duration CHECKPOINT_DELAY = Duration.ofSeconds(5);
    /** For a replica that is catching up, the log may grow to this many times its size. */
    private static final int MAX_GROWTH = 64;

    /** After a crash, a log that has lost no more than this looks as if it had never been longer. */
    private static final Duration LOG_END_INTERVAL = Duration.ofSeconds(1);

    private record Mark(long index, long bytes) {}

    private final Node node;
    private final int group;
    private final Replica replica;
    private final Member member;
    private final Deque<Mark> marks = new ArrayDeque<>();
    private final Streak waiting = new Streak();
    private long logEndDue = System.nanoTime();

    LogTrimmer(Node node, int group, Replica replica, Member member) {
        this.node = node;
        this.group = group;
        this.replica = replica;
        this.member = member;
        marks.add(new Mark(replica.durable().index(), 0));
    }

    void run() throws IOException {
        if (System.nanoTime() - logEndDue >= 0) {
            logEndDue = System.nanoTime() + LOG_END_INTERVAL.toNanos();
            member.saveLogEnd();
        }
        long bytes = member.appliedBytes();
        long unmarked = bytes - marks.getLast().bytes();
        boolean aged = waiting.lasts(unmarked == 0 ? null : marks.getLast(), CHECKPOINT_DELAY);
        if (aged || unmarked >= Math.min(BYTES_PER_CHECKPOINT, node.options().logBytes())) {
            replica.checkpoint();
            marks.add(new Mark(replica.durable().index(), bytes));
        }
        long size = node.options().logBytes();
        while (marks.size() > 1 && bytes - marks.getFirst().bytes() > size) {
            if (isNeeded(marks.getFirst().index())
                    && bytes - marks.getFirst().bytes() < MAX_GROWTH * size
                    && node.hasRoom()) {
                return;
            }
            member.purgeBefore(marks.removeFirst().index());
        }
    }

    /** Otherwise, under steady writes, a long copy would end behind the log's start each time. */
    private boolean isNeeded(long index) {
        long start = member.logStart();
        return node.gossip().reports().keySet().stream()
                .flatMap(name -> node.gossip().replica(name, group).stream())
                .anyMatch(part -> part.fault() == null && part.needs() < index && part.needs() + 1 >= start);
    }
}
