package io.blocklane.system.disk;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.system.Shell;
import java.io.IOException;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.SplittableRandom;
import org.apache.ratis.util.FileUtils;

/**
 * A disk with faults beneath a real process, by the preloaded library {@code src/test/c/faulty-disk.c}.
 *
 * <pre>{@code
 * FaultyDisk disk = new FaultyDisk(folder.resolve("disk"));
 * ServerProcess server = ServerProcess.overTcp(disk.root().resolve("data"), disk.launcher());
 * try (FaultyDisk.Fault hung = disk.hangSyncs(Part.JOURNAL.pattern)) {
 *     startWriting();
 *     hung.awaitHit();
 *     server.kill();
 * }
 * disk.cutPower(seed);
 * server.start();
 * }</pre>
 *
 * <p>A pattern is a shell pattern for a path relative to the root, in which {@code *} also matches slashes. Faults and
 * unsynced data outlive the process, as they do on a real machine.
 */
public final class FaultyDisk {
    public static final String EVERYTHING = "*";

    /** The parts of a data directory that have a write path of their own. */
    public enum Part {
        ROCKSDB("*metadata/*"),
        JOURNAL("*journal/*"),
        SLOTS("*slots/*"),
        RAFT_LOG("*/current/log_*");

        public final String pattern;

        Part(String pattern) {
            this.pattern = pattern;
        }

        /** For one replica on a cluster's node. */
        public String ofGroup(int group) {
            return "*groups/" + group + "/" + pattern;
        }
    }

    /** As in the library. */
    private enum Kind {
        UNUSED(0),
        WATCH(1),
        SLOW_SYNC(2),
        HANG_SYNC(3),
        FAIL_SYNC(4),
        LOSE_SYNC(5),
        KILL_AT_SYNC(6),
        HANG_WRITE(7),
        FAIL_WRITE(8),
        TEAR_WRITE(9),
        FULL(10),
        ROT(11),
        BAD_SECTOR(12);

        final int code;

        Kind(int code) {
            this.code = code;
        }
    }

    private static final String SPENT = "spent";

    private static final int MAX_RULES = 32;
    private static final int RULE_BYTES = 256;
    private static final int KIND_OFFSET = 0;
    private static final int ARGUMENT_OFFSET = 4;
    private static final int HITS_OFFSET = 8;
    private static final int PATTERN_OFFSET = 12;
    private static final Path LIBRARY = build();

    private final Path root;
    private final Path state;
    private final ByteBuffer rules;
    private final BitSet rulesInUse = new BitSet();

    /** What the root holds already counts as synced. The records go into a sibling of it, on the same file system. */
    public FaultyDisk(Path root) throws IOException {
        this.root = Files.createDirectories(root).toRealPath();
        state = Files.createDirectories(this.root.resolveSibling(this.root.getFileName() + ".faults"));
        Files.deleteIfExists(state.resolve("rules"));
        try (FileChannel file = FileChannel.open(state.resolve("rules"), CREATE, READ, WRITE)) {
            rules = file.map(FileChannel.MapMode.READ_WRITE, 0, MAX_RULES * RULE_BYTES)
                    .order(ByteOrder.nativeOrder());
        }
        settle();
    }

    private static Path build() {
        Path library = Shell.PROJECT.resolve("system-tests/target/faulty-disk.so");
        // Tests in other processes may be using the library, so it is replaced in one step.
        Shell.run("""
                if [[ $1 -nt $2 ]]; then
                  gcc -shared -fPIC -O2 -Wall -Wextra -Werror -U_FORTIFY_SOURCE -fno-optimize-sibling-calls -o "$2.$$" "$1"
                  mv "$2.$$" "$2"
                fi
                """, "system-tests/src/test/c/faulty-disk.c", library);
        return library;
    }

    public Path root() {
        return root;
    }

    /** A command that runs the rest of its arguments on this disk, in its own process. */
    public String[] launcher() {
        return new String[] {"env", "LD_PRELOAD=" + LIBRARY, "FAULTY_DISK_ROOT=" + root, "FAULTY_DISK_STATE=" + state};
    }

    /** Does no harm, and counts the syncs that had data to write. */
    public Fault watchSyncs(String pattern) {
        return add(Kind.WATCH, pattern, 0);
    }

    public Fault slowSyncs(String pattern, Duration delay) {
        return add(Kind.SLOW_SYNC, pattern, Math.toIntExact(delay.toMillis()));
    }

    /** They go on when the fault is closed. A sync covers only what was written before it began. */
    public Fault hangSyncs(String pattern) {
        return add(Kind.HANG_SYNC, pattern, 0);
    }

    /**
     * Fails one sync as Linux does. Later syncs succeed, but a page that is not written again never reaches the disk.
     * Reads still show it, until the process evicts it from the page cache.
     */
    public Fault failNextSync(String pattern) {
        return add(Kind.FAIL_SYNC, pattern, 0);
    }

    /** Syncs report success and do nothing. A sync after the fault is closed covers their data. */
    public Fault loseSyncs(String pattern) {
        return add(Kind.LOSE_SYNC, pattern, 0);
    }

    /** Kills the process at the start of a sync, where 1 is the next one. */
    public Fault killAtSync(String pattern, int number) {
        return add(Kind.KILL_AT_SYNC, pattern, number);
    }

    /** They reach not even the page cache until the fault is closed. */
    public Fault hangWrites(String pattern) {
        return add(Kind.HANG_WRITE, pattern, 0);
    }

    /** Each fails with EIO. */
    public Fault failWrites(String pattern) {
        return add(Kind.FAIL_WRITE, pattern, 0);
    }

    /** Kills the process inside a write, after a number of bytes that follows from the seed. */
    public Fault tearNextWrite(String pattern, long seed) {
        return add(Kind.TEAR_WRITE, pattern, new SplittableRandom(seed).nextInt());
    }

    /** Whatever needs a new block or name fails with ENOSPC, and the paths that match report no free space. */
    public Fault fill(String pattern) {
        return add(Kind.FULL, pattern, 0);
    }

    /** The disk returns a wrong bit while the page cache still has the right one, until the file is next written. */
    public Fault rotBeneathThePageCache(String pattern) {
        return add(Kind.ROT, pattern, 0);
    }

    /** Reads of that 4 KiB page fail with EIO, until it is written. */
    public Fault spoilSector(String pattern, int page) {
        return add(Kind.BAD_SECTOR, pattern, page);
    }

    /**
     * Keeps a seeded choice of what was not synced: whole files, pages or single sectors, and in each directory the
     * earlier changes to its names. The process must be dead.
     */
    public void cutPower(long seed) throws IOException {
        new PowerCut(root, state, new SplittableRandom(seed), true).apply();
        settle();
    }

    /** Keeps nothing that was not synced. The process must be dead. */
    public void dropUnsynced() throws IOException {
        new PowerCut(root, state, new SplittableRandom(0), false).apply();
        settle();
    }

    /** From now on, all that the root holds counts as synced. The process must be dead. */
    public void settle() throws IOException {
        Path spent = Files.createTempDirectory(Files.createDirectories(state.resolve(SPENT)), null);
        for (String part : List.of("pages", "old", "inodes")) {
            Files.move(Files.createDirectories(state.resolve(part)), spent.resolve(part));
            Files.createDirectory(state.resolve(part));
        }
        Files.write(state.resolve("names"), new byte[0]);
    }

    /**
     * Deletes the records that {@link #settle} has set aside. After a long run that takes up to a minute on a busy disk,
     * which hosts must not spend waiting for a restart.
     */
    public void deleteSpentRecords() throws IOException {
        FileUtils.deleteFully(state.resolve(SPENT));
    }

    private synchronized Fault add(Kind kind, String pattern, int argument) {
        int number = rulesInUse.nextClearBit(0);
        byte[] text = pattern.getBytes(UTF_8);
        assertThat(number).as("faults in force").isLessThan(MAX_RULES);
        assertThat(text).hasSizeLessThan(RULE_BYTES - PATTERN_OFFSET);
        rulesInUse.set(number);
        ByteBuffer rule = rules.slice(number * RULE_BYTES, RULE_BYTES).order(ByteOrder.nativeOrder());
        rule.putInt(ARGUMENT_OFFSET, argument)
                .putInt(HITS_OFFSET, 0)
                .put(PATTERN_OFFSET, Arrays.copyOf(text, text.length + 1));
        VarHandle.fullFence();
        rule.putInt(KIND_OFFSET, kind.code);
        return new Fault(number, rule, kind + " of " + pattern);
    }

    /** In force until it is closed. Of two faults of one kind that match a path, only one strikes. */
    public final class Fault implements AutoCloseable {
        private final int number;
        private final String description;
        private ByteBuffer rule;

        private Fault(int number, ByteBuffer rule, String description) {
            this.number = number;
            this.rule = rule;
            this.description = description;
        }

        /** How many calls it has met. */
        public synchronized int hits() {
            VarHandle.fullFence();
            return rule.getInt(HITS_OFFSET);
        }

        public void awaitHit() {
            await(description)
                    .atMost(Duration.ofMinutes(1))
                    .pollInterval(Duration.ofMillis(10))
                    .until(() -> hits() > 0);
        }

        @Override
        public String toString() {
            return description;
        }

        @Override
        public synchronized void close() {
            if (rule.isDirect()) {
                rule.putInt(KIND_OFFSET, Kind.UNUSED.code);
                // The shared rule may serve another fault next, so the count moves to a private copy.
                rule = ByteBuffer.allocate(RULE_BYTES).putInt(HITS_OFFSET, hits());
                synchronized (FaultyDisk.this) {
                    rulesInUse.clear(number);
                }
            }
        }
    }
}
