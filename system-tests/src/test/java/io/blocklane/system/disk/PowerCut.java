package io.blocklane.system.disk;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/**
 * Turns a tree of files into what its disk holds after a loss of power, from the records of {@code faulty-disk.c}.
 *
 * <p>Changes to the names in one directory reach the disk in order. A sync of the directory covers them all. A sync of a
 * file covers its own name and those of new directories above it, as on ext4 and XFS, but no later rename. Nothing else is
 * ordered: not two directories, two files, or two sectors of one file.
 */
final class PowerCut {
    private static final int PAGE = 4096;
    private static final int SECTOR = 512;
    private static final int DURABLE_SIZE_OFFSET = 0;
    private static final int PAGE_COUNT_OFFSET = 8;
    private static final int PAGE_STATES_OFFSET = 16;
    private static final long NO_INODE = 0;

    /** As in the library. */
    private enum PageState {
        CLEAN,
        DIRTY,
        SYNCING,
        REDIRTIED,
        DROPPED
    }

    /** Which of a file's unsynced writes have reached the disk. */
    private enum Survivors {
        NONE,
        ALL,
        SOME_PAGES,
        SOME_SECTORS
    }

    private record Name(long directory, String last) {}

    private final Path root;
    private final Path state;
    private final SplittableRandom random;
    private final boolean someSurvives;
    /** These two grow as the log of names is read backwards. */
    private final Set<Long> durableDirectories = new HashSet<>();

    private final Set<Long> inodesWithDurableName = new HashSet<>();

    /** Where each directory was last found, by its inode. A search for each record would take minutes in a long run. */
    private final Map<Long, Path> directories = new HashMap<>();

    PowerCut(Path root, Path state, SplittableRandom random, boolean someSurvives) {
        this.root = root;
        this.state = state;
        this.random = random;
        this.someSurvives = someSurvives;
    }

    void apply() throws IOException {
        List<String> records = new ArrayList<>(Files.readAllLines(state.resolve("names")));
        Collections.reverse(records);
        for (String line : records) {
            if (!line.isEmpty() && !line.endsWith("\tfailed")) {
                undoUnlessDurable(new Fields(line));
            }
        }
        for (Path file : tree(root)) {
            if (Files.isRegularFile(file) && Files.exists(record("pages", inode(file)))) {
                revertContent(file);
            }
        }
    }

    /** The process may have died between a record and its change, so each step looks at what is there. */
    private void undoUnlessDurable(Fields fields) throws IOException {
        switch (fields.text()) {
            case "SYNC_DIRECTORY" -> {
                long directory = fields.inode();
                durableDirectories.add(directory);
                inodesWithDurableName.add(directory);
            }
            case "SYNC_FILE" -> inodesWithDurableName.add(fields.inode());
            case "CREATE" -> {
                Name name = fields.name();
                if (!survives(fields.inode(), name, name) && Files.exists(pathOf(name), NOFOLLOW_LINKS)) {
                    Files.move(
                            pathOf(name),
                            Files.createTempDirectory(state.resolve("inodes"), "undone")
                                    .resolve(name.last()));
                }
            }
            case "REMOVE" -> {
                Name name = fields.name();
                if (!survives(NO_INODE, name, name)) {
                    restore(name, fields.inode());
                }
            }
            case "RENAME" -> {
                Name from = fields.name();
                long moved = fields.inode();
                Name to = fields.name();
                if (!survives(moved, from, to) && Files.exists(pathOf(to)) && inode(pathOf(to)) == moved) {
                    Files.move(pathOf(to), pathOf(from), ATOMIC_MOVE);
                    restore(to, fields.inode());
                }
            }
            default -> throw new IOException("an unknown record in " + state.resolve("names"));
        }
    }

    private boolean survives(long inode, Name from, Name to) {
        boolean synced = inodesWithDurableName.contains(inode);
        if (synced) {
            inodesWithDurableName.add(to.directory());
        }
        boolean survives = synced
                || durableDirectories.contains(from.directory())
                || durableDirectories.contains(to.directory())
                || (someSurvives && random.nextInt(3) == 0);
        if (survives) {
            durableDirectories.add(from.directory());
            durableDirectories.add(to.directory());
        }
        return survives;
    }

    private void restore(Name name, long inode) throws IOException {
        Path kept = record("inodes", inode);
        if (Files.exists(kept) && !Files.exists(pathOf(name), NOFOLLOW_LINKS)) {
            if (Files.isDirectory(kept)) {
                Files.move(kept, pathOf(name));
            } else {
                Files.createLink(pathOf(name), kept);
            }
        }
    }

    private Path pathOf(Name name) throws IOException {
        Path known = directories.get(name.directory());
        if (known != null && Files.exists(known, NOFOLLOW_LINKS) && inode(known) == name.directory()) {
            return known.resolve(name.last());
        }
        for (Path top : List.of(root, state.resolve("inodes"))) {
            for (Path path : tree(top)) {
                if (inode(path) == name.directory()) {
                    directories.put(name.directory(), path);
                    return path.resolve(name.last());
                }
            }
        }
        throw new IOException("the directory of " + name + " was removed from outside: call settle() after that");
    }

    private void revertContent(Path path) throws IOException {
        long inode = inode(path);
        Survivors survivors =
                someSurvives ? Survivors.values()[random.nextInt(Survivors.values().length)] : Survivors.NONE;
        try (FileChannel pages = FileChannel.open(record("pages", inode));
                RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw")) {
            if (pages.size() == 0) {
                return;
            }
            ByteBuffer header = read(pages, 0, PAGE_STATES_OFFSET).order(ByteOrder.nativeOrder());
            ByteBuffer states = read(pages, PAGE_STATES_OFFSET, (int) header.getLong(PAGE_COUNT_OFFSET));
            long cachedSize = file.length();
            long size = survivors == Survivors.NONE || (survivors != Survivors.ALL && random.nextBoolean())
                    ? header.getLong(DURABLE_SIZE_OFFSET)
                    : cachedSize;
            for (int page = 0; page < states.limit(); page++) {
                PageState pageState = PageState.values()[states.get(page)];
                if (pageState != PageState.CLEAN) {
                    // A truncation that is undone brings back all that it had cut off.
                    boolean cutOff = size > cachedSize && (page + 1L) * PAGE > cachedSize;
                    revertPage(
                            file.getChannel(),
                            inode,
                            page,
                            pageState == PageState.DROPPED || cutOff ? Survivors.NONE : survivors);
                }
            }
            file.setLength(size);
        }
    }

    private void revertPage(FileChannel file, long inode, long page, Survivors survivors) throws IOException {
        if (survivors == Survivors.ALL || (survivors == Survivors.SOME_PAGES && random.nextBoolean())) {
            return;
        }
        try (FileChannel old = FileChannel.open(record("old", inode))) {
            ByteBuffer durable = read(old, 2 * page * PAGE, PAGE);
            for (int at = 0; at < PAGE; at += SECTOR) {
                if (survivors != Survivors.SOME_SECTORS || random.nextBoolean()) {
                    file.write(durable.slice(at, SECTOR), page * PAGE + at);
                }
            }
        }
    }

    /** Zeros stand for what lies past the end. */
    private static ByteBuffer read(FileChannel file, long position, int length) throws IOException {
        ByteBuffer bytes = ByteBuffer.allocate(length);
        file.read(bytes, position);
        return bytes.clear();
    }

    private Path record(String kind, long inode) {
        return state.resolve(kind).resolve(Long.toString(inode));
    }

    /** Sorted, so that a seed makes the same choices again. */
    private static List<Path> tree(Path top) throws IOException {
        try (Stream<Path> paths = Files.walk(top)) {
            return paths.sorted().toList();
        }
    }

    private static long inode(Path path) throws IOException {
        return (long) Files.getAttribute(path, "unix:ino", NOFOLLOW_LINKS);
    }

    /** Reads one record of the log of names, from left to right. */
    private static final class Fields {
        private final String[] values;
        private int next;

        Fields(String line) {
            values = line.split("\t", -1);
        }

        String text() {
            return values[next++];
        }

        /** A record lacks its last field if the process died inside the call. */
        long inode() {
            return next < values.length ? Long.parseLong(text()) : NO_INODE;
        }

        Name name() {
            return new Name(inode(), text());
        }
    }
}
