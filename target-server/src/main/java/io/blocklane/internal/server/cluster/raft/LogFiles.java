package io.blocklane.internal.server.cluster.raft;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Properties;
import org.apache.ratis.server.protocol.TermIndex;
import org.apache.ratis.util.AtomicFileOutputStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Recovers a replica's Ratis files while Ratis does not have them open. This is needed because Ratis refuses a log with
 * a torn or damaged entry, and assumes that whatever the page cache shows has been synced. When recovery truncates the
 * log, {@link RaftState} records how far the log had reached.
 */
public final class LogFiles {
    private static final Logger LOG = LoggerFactory.getLogger(LogFiles.class);

    /** Holds the term and the vote, which outlive the log. */
    private static final String VOTE_FILE = "raft-meta";

    private static final String TERM_KEY = "term";
    private static final String CANDIDATE_KEY = "votedFor";

    /** Holds the voters, without a checksum. The store and the log have them too. */
    private static final String VOTERS_FILE = "raft-meta.conf";

    private final int group;
    private final Path root;
    private final Path folder;

    public LogFiles(int group, Path replicaDirectory) {
        this.group = group;
        root = replicaDirectory.resolve("log");
        folder = root.resolve(RatisServer.idOf(group).getUuid().toString()).resolve("current");
    }

    /** The storage directory to give to Ratis. */
    public Path root() {
        return root;
    }

    /** Where Ratis puts the segments. */
    public Path folder() {
        return folder;
    }

    /** Returns the last readable entry, even if earlier entries are unreadable. */
    public TermIndex lastEntry() throws IOException {
        List<Path> files = LogSegmentFile.list(folder);
        for (int i = files.size() - 1; i >= 0; i--) {
            LogSegmentFile segment = LogSegmentFile.read(files.get(i), -1);
            if (!segment.isEmpty()) {
                return segment.last();
            }
        }
        return RaftState.NO_ENTRY;
    }

    /**
     * Leaves a log that continues from the store's position without a gap, all of it on disk, and a vote that is not
     * older than any that was sent. Returns the last entry that is left, or {@link RaftState#NO_ENTRY}.
     */
    public TermIndex recover(Position durable, RaftState state, String self) throws IOException {
        Files.createDirectories(folder);
        Contents contents = read(durable);
        List<LogSegmentFile> found = contents.found();
        List<LogSegmentFile> kept = contents.kept();
        TermIndex lastFound = contents.lastFound();
        TermIndex lastKept = contents.lastKept();
        if (!lastKept.equals(lastFound)) {
            state.raiseLogEnd(lastFound);
        }
        for (LogSegmentFile segment : found) {
            if (segment.damage() != null) {
                LOG.warn("The log of group {} is cut short in {}: {}", group, segment.path(), segment.damage());
            }
            if (!kept.contains(segment)) {
                Files.delete(segment.path());
            }
        }
        for (int i = 0; i < kept.size(); i++) {
            kept.get(i).truncateToIntact(i == kept.size() - 1);
        }
        Files.deleteIfExists(folder.resolve(VOTERS_FILE));
        restoreVote(state, Math.max(durable.term(), state.highestEntryHeld().getTerm()), lastFound.getTerm(), self);
        for (Path path = folder; !path.equals(root); path = requireNonNull(path.getParent())) {
            sync(path);
        }
        sync(root);
        sync(requireNonNull(root.getParent()));
        return lastKept;
    }

    /**
     * Splits the segments into runs of consecutive entries, and returns the run that contains the store's position or
     * starts just after it.
     */
    private static List<LogSegmentFile> runAround(Position durable, List<LogSegmentFile> segments) {
        List<List<LogSegmentFile>> runs = new ArrayList<>();
        LogSegmentFile previous = null;
        for (LogSegmentFile segment : segments) {
            if (!segment.isEmpty()) {
                if (previous == null || !segment.follows(previous.last())) {
                    runs.add(new ArrayList<>());
                }
                runs.get(runs.size() - 1).add(segment);
                previous = segment;
            }
        }
        return runs.stream()
                .filter(run -> run.get(0).follows(durable.entry())
                        || run.stream().anyMatch(segment -> durable.entry().equals(segment.sought())))
                .reduce((earlier, later) -> later)
                .orElse(List.of());
    }

    private void restoreVote(RaftState state, long storedTerm, long loggedTerm, String self) throws IOException {
        RaftState.Vote saved = state.vote();
        RaftState.Vote inFile = readVote();
        RaftState.Vote vote = inFile == null
                        || inFile.term() < saved.term()
                        || (inFile.term() == saved.term() && !saved.candidate().isEmpty())
                ? saved
                : inFile;
        long seenTerm = Math.max(storedTerm, loggedTerm);
        if (seenTerm > vote.term()) {
            // The replica's vote in that term is unknown. Recording a vote for itself keeps it from voting a second
            // time.
            vote = new RaftState.Vote(seenTerm, self);
        }
        state.save(vote);
        if (!vote.equals(inFile)) {
            Properties properties = new Properties();
            properties.setProperty(TERM_KEY, Long.toString(vote.term()));
            properties.setProperty(CANDIDATE_KEY, vote.candidate());
            try (OutputStream out =
                    new AtomicFileOutputStream(folder.resolve(VOTE_FILE).toFile())) {
                properties.store(out, null);
            }
        }
    }

    /** Reads Ratis's vote file. Returns null if the file is missing or garbled. */
    private RaftState.@Nullable Vote readVote() throws IOException {
        Properties properties = new Properties();
        try (InputStream in = Files.newInputStream(folder.resolve(VOTE_FILE))) {
            properties.load(in);
            String candidate = properties.getProperty(CANDIDATE_KEY);
            return candidate == null
                    ? null
                    : new RaftState.Vote(Long.parseLong(properties.getProperty(TERM_KEY, "")), candidate);
        } catch (NoSuchFileException | IllegalArgumentException e) {
            return null;
        }
    }

    /** Deletes every entry, and keeps the vote. */
    public void drop() throws IOException {
        if (Files.exists(folder)) {
            for (Path segment : LogSegmentFile.list(folder)) {
                Files.delete(segment);
            }
            sync(folder);
        }
    }

    public static void sync(Path fileOrDirectory) throws IOException {
        try (FileChannel channel = FileChannel.open(fileOrDirectory)) {
            force(channel);
        }
    }

    static void force(FileChannel channel) throws LogFailedException {
        try {
            channel.force(true);
        } catch (IOException e) {
            throw new LogFailedException(e);
        }
    }

    /** @param kept the segments that continue from the store's position without a gap */
    private record Contents(List<LogSegmentFile> found, List<LogSegmentFile> kept) {
        TermIndex lastFound() {
            return found.stream().map(LogSegmentFile::last).reduce(RaftState.NO_ENTRY, RaftState::later);
        }

        TermIndex lastKept() {
            return kept.isEmpty()
                    ? RaftState.NO_ENTRY
                    : kept.get(kept.size() - 1).last();
        }
    }

    private Contents read(Position durable) throws IOException {
        List<LogSegmentFile> found = new ArrayList<>();
        for (Path file : LogSegmentFile.list(folder)) {
            found.add(LogSegmentFile.read(file, durable.index()));
        }
        return new Contents(found, runAround(durable, found));
    }

    /** Whether the log continues from the position without a gap, with at least one more entry. */
    public boolean reachesBeyond(Position position) throws IOException {
        return read(position).lastKept().compareTo(position.entry()) > 0;
    }

    /**
     * Returns the last entry that the replica once had, if the log can no longer be replayed up to that entry. This
     * changes no file.
     */
    public Optional<TermIndex> findLostEntry(Position durable, TermIndex mustReach) throws IOException {
        Contents contents = read(durable);
        TermIndex reachable = RaftState.later(contents.lastKept(), durable.entry());
        return Optional.of(RaftState.later(mustReach, contents.lastFound()))
                .filter(had -> had.compareTo(reachable) > 0);
    }
}
