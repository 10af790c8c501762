package io.blocklane.internal.server.cluster.raft;

import io.blocklane.internal.server.common.Debounce;
import io.blocklane.internal.server.common.SystemClock;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.ratis.server.protocol.TermIndex;
import org.apache.ratis.server.raftlog.RaftLog;
import org.apache.ratis.statemachine.StateMachine;
import org.jspecify.annotations.Nullable;

/**
 * Hooks into the thread that writes a replica's log, through the calls that Ratis makes for a state machine's own data.
 * This class syncs the log's directory, which Ratis never does, and tracks when Ratis's flushed index can be trusted.
 */
final class LogSync implements StateMachine.DataApi {
    private static final Duration POLL = Duration.ofMillis(1);

    private final Path folder;

    /**
     * A sequence counter that is odd from the start of a truncation until the next sync. While it is odd, the flushed
     * index may refer to entries that are gone.
     */
    private final AtomicLong truncations = new AtomicLong();

    private @Nullable Path openSegment;

    LogSync(Path folder) {
        this.folder = folder;
    }

    /**
     * Marks the start of a truncation. No earlier write is still queued, since {@link RatisMember#append} has waited
     * for them, so the next sync comes after the truncation.
     */
    @Override
    public CompletableFuture<Void> truncate(long index) {
        truncations.updateAndGet(count -> count | 1);
        return StateMachine.DataApi.super.truncate(index);
    }

    /** Ratis calls this just before each sync of the open segment, and fails the log if this fails. */
    @Override
    public CompletableFuture<Void> flush(long index) {
        try {
            boolean truncated = isTruncating(truncations.get());
            if (truncated || openSegment == null || !Files.exists(openSegment)) {
                LogFiles.sync(folder);
                List<Path> segments = LogSegmentFile.list(folder);
                openSegment = segments.get(segments.size() - 1);
            }
            if (truncated) {
                truncations.incrementAndGet();
            }
            return StateMachine.DataApi.super.flush(index);
        } catch (IOException e) {
            return CompletableFuture.failedFuture(e);
        }
    }

    private static boolean isTruncating(long count) {
        return count % 2 == 1;
    }

    boolean isTruncating() {
        return isTruncating(truncations.get());
    }

    /** Waits until every entry that the log has in memory is on disk. */
    void awaitSynced(RaftLog log, Duration timeout) throws IOException {
        Debounce waiting = new Debounce(SystemClock.INSTANCE);
        while (isTruncating() || log.getFlushIndex() < log.getNextIndex() - 1) {
            if (waiting.isTrueFor(true, timeout)) {
                throw new IOException("its log is still being synced");
            }
            SystemClock.INSTANCE.sleep(POLL);
        }
    }

    /** Returns the last entry that is on disk, or empty if that is unknown, as it is during a truncation. */
    Optional<TermIndex> syncedEnd(RaftLog log) {
        long before = truncations.get();
        TermIndex end = log.getTermIndex(log.getFlushIndex());
        return isTruncating(before) || truncations.get() != before ? Optional.empty() : Optional.ofNullable(end);
    }
}
