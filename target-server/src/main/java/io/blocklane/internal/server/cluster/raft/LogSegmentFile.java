package io.blocklane.internal.server.cluster.raft;

import io.blocklane.internal.server.cluster.node.Failures;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.ratis.proto.RaftProtos.LogEntryProto;
import org.apache.ratis.server.RaftServerConfigKeys.Log.CorruptionPolicy;
import org.apache.ratis.server.protocol.TermIndex;
import org.apache.ratis.server.raftlog.segmented.LogSegment;
import org.apache.ratis.server.raftlog.segmented.LogSegmentPath;
import org.apache.ratis.server.raftlog.segmented.SegmentedRaftLogFormat;
import org.apache.ratis.thirdparty.com.google.protobuf.CodedOutputStream;
import org.apache.ratis.util.SizeInBytes;
import org.jspecify.annotations.Nullable;

/** One file of a Ratis log, as far as Ratis's own reader finds it intact. */
final class LogSegmentFile {
    static final String OPEN_PREFIX = "log_inprogress_";

    private static final Pattern NAME = Pattern.compile("log_(?:inprogress_)?(\\d{1,18})(?:-\\d{1,18})?");

    /** Twice the size of the largest entry that Ratis accepts. */
    private static final SizeInBytes MAX_ENTRY = SizeInBytes.valueOf("8MB");

    private final Path path;
    private final long start;
    private final long soughtIndex;
    private long firstTerm;
    private TermIndex last = RaftState.NO_ENTRY;
    private @Nullable TermIndex sought;
    private int intactBytes = SegmentedRaftLogFormat.getHeaderLength();
    private @Nullable String damage;

    private LogSegmentFile(Path path, long soughtIndex) {
        this.path = path;
        this.soughtIndex = soughtIndex;
        start = startOf(path);
    }

    /** Lists the segment files, in the order of their first entries. */
    static List<Path> list(Path folder) throws IOException {
        if (!Files.exists(folder)) {
            return List.of();
        }
        try (Stream<Path> files = Files.list(folder)) {
            return files.filter(file -> startOf(file) >= 0)
                    .sorted(Comparator.comparingLong(LogSegmentFile::startOf))
                    .toList();
        }
    }

    private static long startOf(Path file) {
        Matcher name = NAME.matcher(file.getFileName().toString());
        return name.matches() ? Long.parseLong(name.group(1)) : -1;
    }

    /** @param soughtIndex the index of the entry that {@link #sought} should return */
    static LogSegmentFile read(Path path, long soughtIndex) throws IOException {
        LogSegmentFile segment = new LogSegmentFile(path, soughtIndex);
        if (Files.size(path) == 0) {
            return segment;
        }
        try {
            LogSegment.readSegmentFile(
                    path.toFile(),
                    LogSegmentPath.matchLogSegment(path).getStartEnd(),
                    MAX_ENTRY,
                    CorruptionPolicy.EXCEPTION,
                    null,
                    segment::add);
        } catch (FileSystemException e) {
            // A failure to open the file does not mean that its content is damaged.
            throw e;
        } catch (IOException | IllegalStateException e) {
            segment.damage = Failures.rootCause(e);
        }
        return segment;
    }

    private void add(LogEntryProto entry) {
        if (entry.getIndex() != (isEmpty() ? start : last.getIndex() + 1)) {
            throw new IllegalStateException("entry " + entry.getIndex() + " is out of place");
        }
        if (isEmpty()) {
            firstTerm = entry.getTerm();
        }
        last = TermIndex.valueOf(entry);
        if (entry.getIndex() == soughtIndex) {
            sought = last;
        }
        // On disk, an entry is preceded by its length and followed by its checksum.
        int size = entry.getSerializedSize();
        intactBytes += CodedOutputStream.computeUInt32SizeNoTag(size) + size + Integer.BYTES;
    }

    Path path() {
        return path;
    }

    boolean isEmpty() {
        return last.equals(RaftState.NO_ENTRY);
    }

    TermIndex last() {
        return last;
    }

    /** The entry at the index given to {@link #read}, or null if the intact part of the file does not have it. */
    @Nullable
    TermIndex sought() {
        return sought;
    }

    /** Why the rest of the file cannot be read, or null if the whole file is intact. */
    @Nullable
    String damage() {
        return damage;
    }

    /** Whether this segment's first entry can directly follow {@code entry}. */
    boolean follows(TermIndex entry) {
        return start == entry.getIndex() + 1 && firstTerm >= entry.getTerm();
    }

    /**
     * Truncates the file to its intact entries, and renames it to match them. The newest segment is also rewritten:
     * after a failed sync the kernel marks its pages as clean, so another sync alone would skip them.
     */
    void truncateToIntact(boolean newest) throws IOException {
        try (FileChannel file = FileChannel.open(path, StandardOpenOption.WRITE)) {
            if (newest || file.size() > intactBytes) {
                ByteBuffer intact = ByteBuffer.wrap(Files.readAllBytes(path), 0, intactBytes);
                while (intact.hasRemaining()) {
                    file.write(intact);
                }
                file.truncate(intactBytes);
                LogFiles.force(file);
            }
        }
        Path closed = path.resolveSibling("log_" + start + "-" + last.getIndex());
        Files.move(path, newest && !path.equals(closed) ? path.resolveSibling(OPEN_PREFIX + start) : closed);
    }
}
