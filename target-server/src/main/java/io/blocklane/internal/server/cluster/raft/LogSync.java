package io.blocklane.internal.server.cluster.raft;

import io.blocklane.internal.server.common.Debounce;
import io.blocklane.internal.server.common.SystemClock;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.ratis.server.protocol.TermIndex;
import org.apache.ratis.server.raftlog.RaftLog;
import org.apache.ratis.server.raftlog.segmented.SegmentedRaftLogFormat;
import org.apache.ratis.statemachine.StateMachine;
import org.jspecify.annotations.Nullable;

/**
 * Hooks into the thread that writes a replica's log, through the calls that Ratis makes for a state machine's own data.
 * This class syncs the log's directory, which Ratis never does, and tracks when Ratis's flushed index can be trusted.
 */
final class LogSync implements StateMachine.DataApi {
    private static final Duration POLL = Duration.ofMillis(1);

    /** How many zeros Ratis writes ahead of a small entry. */
    static final int PREALLOCATED_BYTES = 32 << 10;

    private static final int ENTRIES_PER_EXTENSION = 32;

    private final Path folder;
    private final long segmentBytes;

    /**
     * A sequence counter that is odd from the start of a truncation until the next sync. While it is odd, the flushed
     * index may refer to entries that are gone.
     */
    private final AtomicLong truncations = new AtomicLong();

    private @Nullable Path openSegment;
    private long knownSize;
    private volatile boolean closed;

    LogSync(Path folder, long segmentBytes) {
        this.segmentBytes = segmentBytes;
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
            boolean rolled = openSegment != null && !Files.exists(openSegment);
            if (truncated || openSegment == null || rolled) {
                LogFiles.sync(folder);
                List<Path> segments = LogSegmentFile.list(folder);
                openSegment = segments.get(segments.size() - 1);
                knownSize = rolled ? 0 : Files.size(openSegment);
            }
            extendForLargeEntries(openSegment, rolled);
            if (truncated) {
                truncations.incrementAndGet();
            }
            return StateMachine.DataApi.super.flush(index);
        } catch (IOException e) {
            return CompletableFuture.failedFuture(e);
        }
    }

    /**
     * Ratis appends as many zeros as an entry has bytes whenever the entry does not fit into the file. Some of those
     * zeros lie beyond the entry, so they reach the disk, and the next entry writes the same pages again. A file that
     * is long enough prevents that, and a hole costs no disk writes. Small entries are better off with the zeros,
     * because their syncs then have no blocks to allocate.
     */
    private void extendForLargeEntries(Path segment, boolean isNew) throws IOException {
        long size = Files.size(segment);
        long growth = size - knownSize;
        knownSize = size;
        if (growth > PREALLOCATED_BYTES && size < segmentBytes && !closed) {
            knownSize = Math.min(segmentBytes, size + growth * ENTRIES_PER_EXTENSION);
            try (RandomAccessFile file = new RandomAccessFile(segment.toFile(), "rw")) {
                if (isNew) {
                    dropZeros(file);
                }

                file.setLength(knownSize);
            } catch (FileNotFoundException e) {
                // For example, the process is out of descriptors. The log works without the extension.
                knownSize = size;
            }
        }
    }

    /**
     * Ratis writes zeros for a segment's first entries before it calls {@link #flush}. If no entry follows the header
     * yet, those entries are all still in Ratis's buffer, and the file holds nothing but the header and the zeros.
     */
    private static void dropZeros(RandomAccessFile file) throws IOException {
        file.seek(SegmentedRaftLogFormat.getHeaderLength());
        if (file.read() == SegmentedRaftLogFormat.getTerminator()) {
            file.setLength(SegmentedRaftLogFormat.getHeaderLength());
        }
    }

    /** Ratis closes a log even if its thread hangs. That thread must not resize a segment of the reopened log. */
    void close() {
        closed = true;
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
