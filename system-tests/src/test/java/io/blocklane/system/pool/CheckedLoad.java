package io.blocklane.system.pool;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.system.Background;
import io.blocklane.system.Noise;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;

/** Random writes and reads on one volume, until it is closed. Every read has to give what was last acknowledged. */
public final class CheckedLoad implements AutoCloseable {
    private static final int BLOCK = 4096;
    private static final int MAX_BLOCKS = 32;

    /** Each round has one request in each of this many stretches of the volume, all at once. */
    private static final int STRETCHES = 8;

    private final Mount mount;
    private final byte[] expected;
    private final SplittableRandom random = new SplittableRandom(1);
    private final AtomicLong rounds = new AtomicLong();
    private final AtomicLong longestNanos = new AtomicLong();
    private final CompletableFuture<Void> ended;
    private volatile boolean closing;

    /** Fills the volume first, so that the load has no holes to read. */
    public CheckedLoad(String uri) throws IOException {
        mount = Mount.open(uri);
        expected = Noise.bytes(uri.hashCode(), Math.toIntExact(mount.size()));
        mount.write(0, ByteBuffer.wrap(expected));
        ended = Background.start(() -> {
            while (!closing) {
                long start = System.nanoTime();
                Background.joinAll(IntStream.range(0, STRETCHES).mapToObj(this::request));
                longestNanos.accumulateAndGet(System.nanoTime() - start, Math::max);
                rounds.incrementAndGet();
            }
        });
    }

    private CompletableFuture<Void> request(int stretch) {
        int blocks = expected.length / BLOCK / STRETCHES;
        int length = BLOCK * (random.nextInt(4) == 0 ? random.nextInt(1, MAX_BLOCKS) : 1);
        int offset = BLOCK * (stretch * blocks + random.nextInt(blocks - length / BLOCK));
        if (random.nextBoolean()) {
            byte[] data = Noise.bytes(random.nextLong(), length);
            System.arraycopy(data, 0, expected, offset, length);
            return mount.writeAsync(offset, ByteBuffer.wrap(data));
        }
        byte[] found = new byte[length];
        return mount.readAsync(offset, ByteBuffer.wrap(found)).thenRun(() -> compare(found, offset));
    }

    private void compare(byte[] found, int offset) {
        assertThat(Arrays.mismatch(found, 0, found.length, expected, offset, offset + found.length))
                .as("the first wrong byte after %d", offset)
                .isEqualTo(-1);
    }

    /** Waits until some more requests have been answered, and fails if any has not been answered rightly. */
    public void awaitProgress() {
        long goal = rounds.get() + 20;
        await().atMost(Duration.ofMinutes(2))
                .pollInterval(Duration.ofMillis(20))
                .until(() -> ended.isDone() || rounds.get() >= goal);
        if (ended.isDone()) {
            ended.join();
        }
    }

    /** The longest wait for an answer since the last call. */
    public Duration takeLongestPause() {
        return Duration.ofNanos(longestNanos.getAndSet(0));
    }

    @Override
    public void close() throws IOException {
        closing = true;
        try (mount) {
            ended.join();
            byte[] found = new byte[expected.length];
            mount.read(0, ByteBuffer.wrap(found));
            compare(found, 0);
        }
    }
}
