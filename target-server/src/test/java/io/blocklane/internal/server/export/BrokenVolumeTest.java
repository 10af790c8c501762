package io.blocklane.internal.server.export;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.volume.RateLimits;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** A volume throws on a thread that serves many requests. That request fails, and those behind it are served. */
class BrokenVolumeTest {
    private static final int BLOCK = Volume.PHYSICAL_BLOCK;
    private static final long BROKEN_BLOCK = 2;

    private final Volume volume = new Volume() {
        @Override
        public VolumeSpec spec() {
            return new VolumeSpec(1, 1 << 20, BLOCK, false);
        }

        @Override
        public boolean isReady() {
            return true;
        }

        @Override
        public boolean tryRead(VolumeIo read) {
            return false;
        }

        @Override
        public void submit(VolumeIo io) {
            if (io.offset() == BROKEN_BLOCK * BLOCK) {
                throw new InternalError("planted");
            }
            io.complete(VolumeIo.Status.OK);
        }
    };

    @Test
    void theThrottlesTimerGoesOn() {
        Throttle throttle = new Throttle(
                (action, nanos) -> CompletableFuture.delayedExecutor(nanos, TimeUnit.NANOSECONDS)
                        .execute(action),
                System::nanoTime);
        throttle.limit(new RateLimits(10, 0));

        assertOnlyTheBrokenReadFails(read -> throttle.submit(read, "host", 1));
    }

    private void assertOnlyTheBrokenReadFails(Consumer<VolumeIo> submit) {
        List<CompletableFuture<VolumeIo.Status>> reads = LongStream.rangeClosed(0, BROKEN_BLOCK + 1)
                .mapToObj(block -> {
                    CompletableFuture<Boolean> done = new CompletableFuture<>();
                    VolumeIo read = new VolumeIo(BufferSlice.allocate(BLOCK), () -> done.complete(true));
                    submit.accept(read.prepare(volume, VolumeIo.Op.READ, block * BLOCK, BLOCK, false));
                    return done.thenApply(unused -> read.status());
                })
                .toList();
        for (int block = 0; block < reads.size(); block++) {
            assertThat(reads.get(block))
                    .succeedsWithin(Duration.ofSeconds(10))
                    .isEqualTo(block == BROKEN_BLOCK ? VolumeIo.Status.UNAVAILABLE : VolumeIo.Status.OK);
        }
    }
}
