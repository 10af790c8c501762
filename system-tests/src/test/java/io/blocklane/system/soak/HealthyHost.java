package io.blocklane.system.soak;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.client.Mount;
import io.blocklane.system.Noise;
import io.blocklane.system.ServerProcess;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;

/** Writes, discards and reads its own volume, and knows what each block has to hold. */
final class HealthyHost implements Closeable {
    private static final int BLOCK = 4096;
    private static final int BLOCKS = 32_768;
    private static final int MAX_BLOCKS = 32;
    private static final long ZEROS = 0;

    private final String volume;
    private final ServerProcess server;
    private final Mount mount;
    private final long[] seeds = new long[BLOCKS];
    private final Random random;
    private final AtomicLong requests = new AtomicLong();
    private final AtomicLong longestNanos = new AtomicLong();

    HealthyHost(ServerProcess server, String volume, String options) throws IOException {
        this.server = server;
        this.volume = volume;
        random = new Random(volume.hashCode());
        mount = Mount.open(server.serve(volume, options + "--size " + BLOCKS * BLOCK));
    }

    void step() throws IOException {
        int count = random.nextBoolean() ? 1 : 1 + random.nextInt(MAX_BLOCKS);
        int first = random.nextInt(BLOCKS - count + 1);
        int choice = random.nextInt(20);
        long start = System.nanoTime();
        if (choice == 0) {
            Arrays.fill(seeds, first, first + count, ZEROS);
            mount.discard((long) first * BLOCK, (long) count * BLOCK);
        } else if (choice < 9) {
            IntStream.range(first, first + count).forEach(block -> seeds[block] = random.nextLong());
            mount.write((long) first * BLOCK, bytesOf(seeds, first, count));
        } else {
            verify(mount, seeds, first, count);
        }
        requests.incrementAndGet();
        longestNanos.accumulateAndGet(System.nanoTime() - start, Math::max);
    }

    /** Takes a snapshot, goes on writing, and checks a clone of it against what the volume held then. */
    void checkASnapshot(int steps) throws IOException {
        server.cli.run("snapshot create " + volume + "@check");
        long[] frozen = seeds.clone();
        for (int i = 0; i < steps; i++) {
            step();
        }
        String clone = volume + "-clone";
        try (Mount copy = Mount.open(server.serve(clone, "--from " + volume + "@check"))) {
            for (int first = 0; first < BLOCKS; first += MAX_BLOCKS) {
                verify(copy, frozen, first, MAX_BLOCKS);
            }
        }
        server.cli.run("export delete " + clone);
        server.cli.run("volume delete " + clone);
        server.cli.run("snapshot delete " + volume + "@check");
    }

    private void verify(Mount from, long[] content, int first, int count) throws IOException {
        ByteBuffer found = ByteBuffer.allocate(count * BLOCK);
        from.read((long) first * BLOCK, found);
        assertThat(found.flip().mismatch(bytesOf(content, first, count)))
                .as("the first wrong byte from block %d of %s", first, volume)
                .isNegative();
    }

    private static ByteBuffer bytesOf(long[] content, int first, int count) {
        ByteBuffer bytes = ByteBuffer.allocate(count * BLOCK);
        for (int i = 0; i < count; i++) {
            if (content[first + i] != ZEROS) {
                bytes.put(i * BLOCK, Noise.bytes(content[first + i], BLOCK));
            }
        }
        return bytes;
    }

    /** The client would hide a lost connection by making another. */
    void assertNeverDisconnected() throws IOException {
        assertThat(server.output().lines().filter(line -> line.contains(":" + volume + " opened")))
                .hasSize(1);
    }

    @Override
    public String toString() {
        return "%s: %d verified requests, the slowest %d ms"
                .formatted(volume, requests.get(), TimeUnit.NANOSECONDS.toMillis(longestNanos.get()));
    }

    @Override
    public void close() throws IOException {
        mount.close();
    }
}
