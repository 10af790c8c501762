package io.blocklane.system.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.client.ScsiException;
import io.blocklane.client.UnknownOutcomeException;
import io.blocklane.system.Background;
import io.blocklane.system.Noise;
import io.blocklane.system.cluster.History.Kind;
import io.blocklane.system.cluster.History.Operation;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.LongAccumulator;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

/**
 * Concurrent Java clients on one volume, and the record of all that they saw. Readers have mounts of their own, so they
 * stay with a deposed leader for as long as it answers them.
 */
final class Clients implements AutoCloseable {
    private static final int WRITERS = 4;
    private static final int SWAPPERS = 2;
    private static final int READERS = 2;
    /** The first are the writers' own, and the swappers contend for the rest. */
    private static final int HOT_BLOCKS = WRITERS + 2;
    /** These follow. Each is written so seldom that a lost write or a diverged replica outlasts its fault. */
    private static final int COLD_BLOCKS_PER_WRITER = 1000;

    private static final int BLOCKS = HOT_BLOCKS + WRITERS * COLD_BLOCKS_PER_WRITER;
    private static final int SPACE_ALLOCATION_FAILED = 0x27;

    private static final int BLOCK = 4096;
    static final long VOLUME_SIZE = (long) BLOCKS * BLOCK;
    /** Compare-and-write takes one logical block. */
    private static final int SECTOR = 512;
    /** The load has to leave a small machine the time to restart its servers. */
    private static final Duration PAUSE = Duration.ofMillis(15);

    private static final Duration LONG_PAUSE = Duration.ofMillis(200);

    private final Queue<Operation> history = new ConcurrentLinkedQueue<>();
    private final AtomicLong stamps = new AtomicLong();
    private final AtomicLongArray lastWriteBegan = new AtomicLongArray(WRITERS);
    private final List<CompletableFuture<Void>> running = new ArrayList<>();
    private final LongAccumulator longestWrite = new LongAccumulator(Math::max, 0);
    private final List<String> uris;
    private final MountOptions options;
    private volatile boolean stopping;
    private volatile Duration pause = PAUSE;

    private interface Client {
        void step(Mount mount, long count) throws IOException;
    }

    Clients(List<String> uris, MountOptions options) throws IOException {
        this.uris = uris;
        this.options = options.withDeadline(ProcessCluster.PATIENCE);
        for (int i = 0; i < WRITERS; i++) {
            int writer = i;
            start((mount, count) -> {
                long start = System.nanoTime();
                write(mount, writer, count);
                lastWriteBegan.set(writer, start);
                write(
                        mount,
                        HOT_BLOCKS + writer + WRITERS * (int) ((count - 1) % COLD_BLOCKS_PER_WRITER),
                        1 + (count - 1) / COLD_BLOCKS_PER_WRITER);
            });
        }
        for (int i = 0; i < SWAPPERS; i++) {
            start((mount, count) -> swap(mount, WRITERS + (int) (count % 2)));
        }
        for (int i = 0; i < READERS; i++) {
            start((mount, count) -> {
                read(mount, (int) (count % HOT_BLOCKS));
                read(mount, (int) (count % BLOCKS));
            });
        }
    }

    /** Each is told of one node. */
    private void start(Client client) throws IOException {
        Mount mount = Mount.open(uris.get(running.size() % uris.size()), options);
        running.add(Background.start(() -> {
            try (mount) {
                for (long count = 1; !stopping; count++) {
                    client.step(mount, count);
                    LockSupport.parkNanos(pause.toNanos());
                }
            }
        }));
    }

    private static ByteBuffer content(int block, long version, long stamp) {
        int length = block >= WRITERS && block < HOT_BLOCKS ? SECTOR : BLOCK;
        return version == 0
                ? ByteBuffer.allocate(length)
                : ByteBuffer.wrap(Noise.bytes(stamp, length))
                        .putLong(0, version)
                        .putLong(Long.BYTES, stamp);
    }

    private void write(Mount mount, int block, long version) throws IOException {
        long stamp = stamps.incrementAndGet();
        long start = System.nanoTime();
        while (true) {
            try {
                mount.write((long) block * BLOCK, content(block, version, stamp));
                break;
            } catch (ScsiException e) {
                pauseIfFull(e);
            }
        }
        long end = System.nanoTime();
        longestWrite.accumulate(end - start);
        history.add(new Operation(block, Kind.WRITE, version, stamp, start, end));
    }

    /** A leader whose disk is full refuses writes until it has passed the lead on. No other refusal is allowed. */
    private static void pauseIfFull(ScsiException refusal) throws ScsiException {
        if (refusal.additionalSenseCode() != SPACE_ALLOCATION_FAILED) {
            throw refusal;
        }
        LockSupport.parkNanos(PAUSE.toNanos());
    }

    private Operation read(Mount mount, int block) throws IOException {
        ByteBuffer found = content(block, 0, 0);
        long start = System.nanoTime();
        mount.read((long) block * BLOCK, found);
        Operation read =
                new Operation(block, Kind.READ, found.getLong(0), found.getLong(Long.BYTES), start, System.nanoTime());
        assertThat(found.flip()).as("all of %s", read).isEqualTo(content(block, read.version(), read.stamp()));
        history.add(read);
        return read;
    }

    private void swap(Mount mount, int block) throws IOException {
        Operation seen = read(mount, block);
        long stamp = stamps.incrementAndGet();
        long start = System.nanoTime();
        try {
            boolean written = mount.compareAndWrite(
                    (long) block * BLOCK,
                    content(block, seen.version(), seen.stamp()),
                    content(block, seen.version() + 1, stamp));
            history.add(new Operation(
                    block,
                    written ? Kind.WRITE : Kind.MISCOMPARE,
                    seen.version() + (written ? 1 : 0),
                    stamp,
                    start,
                    System.nanoTime()));
        } catch (UnknownOutcomeException e) {
            history.add(new Operation(block, Kind.WRITE, seen.version() + 1, stamp, start, History.NEVER));
        } catch (ScsiException e) {
            pauseIfFull(e);
        }
    }

    /** Lightens the load until {@link #speedUp}, so that a server starts sooner. */
    void slowDown() {
        pause = LONG_PAUSE;
    }

    void speedUp() {
        pause = PAUSE;
    }

    /** Returns how long it took every writer to get a new write through. */
    Duration awaitProgress() {
        long since = System.nanoTime();
        await().atMost(ProcessCluster.PATIENCE)
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(10))
                .failFast(() -> running.forEach(client -> client.getNow(null)))
                .until(() -> IntStream.range(0, WRITERS).allMatch(writer -> lastWriteBegan.get(writer) - since > 0));
        return Duration.ofNanos(System.nanoTime() - since);
    }

    /** Of the writes that have ended since the last call. */
    Duration takeLongestWrite() {
        return Duration.ofNanos(longestWrite.getThenReset());
    }

    /** Ends with a read of every block, which a lost write cannot pass, and checks the history. */
    List<Operation> finish() throws IOException {
        stopping = true;
        running.forEach(CompletableFuture::join);
        try (Mount mount = Mount.open(uris, options)) {
            for (int block = 0; block < BLOCKS; block++) {
                read(mount, block);
            }
        }
        List<Operation> all = List.copyOf(history);
        assertThat(History.violations(all)).isEmpty();
        assertThat(History.violations(History.withStaleRead(all)))
                .as("with a stale read planted")
                .isNotEmpty();
        return all;
    }

    @Override
    public void close() {
        stopping = true;
    }
}
