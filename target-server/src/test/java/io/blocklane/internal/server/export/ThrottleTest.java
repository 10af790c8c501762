package io.blocklane.internal.server.export;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.volume.RateLimits;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** On a clock of its own. */
class ThrottleTest {
    private static final long SECOND = TimeUnit.SECONDS.toNanos(1);

    private record Alarm(long at, Runnable action) {}

    private final Queue<Alarm> alarms = new PriorityQueue<>(Comparator.comparingLong(Alarm::at));
    private final List<Long> served = new ArrayList<>();
    private long now;
    private final Throttle throttle =
            new Throttle((action, delay) -> alarms.add(new Alarm(now + delay + SECOND / 1000, action)), () -> now);
    private final BufferSlice data = BufferSlice.allocate(1 << 20);
    private final Volume volume = new Volume() {
        @Override
        public VolumeSpec spec() {
            return new VolumeSpec(1, 1L << 40, 512, false);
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
            served.add(io.offset());
        }
    };

    private void offer(int count, int bytes) {
        for (long i = 0; i < count; i++) {
            throttle.submit(
                    new VolumeIo(data, () -> {}).prepare(volume, VolumeIo.Op.WRITE, i * bytes, bytes, false),
                    "host",
                    1);
        }
    }

    private void pass(long nanos) {
        long end = now + nanos;
        while (!alarms.isEmpty() && alarms.peek().at() <= end) {
            now = alarms.peek().at();
            alarms.remove().action().run();
        }
        now = end;
    }

    @ParameterizedTest
    @CsvSource({
        "5000, 0, 4096, 5000",
        "0, 104857600, 1048576, 100",
        "5000, 4096000, 4096, 1000",
        "100, 104857600, 4096, 100"
    })
    void theTighterCapHoldsInOrderThoughTheTimerIsLateAndTheVolumeWasIdle(
            long iops, long bandwidth, int bytes, int expected) {
        throttle.limit(new RateLimits(iops, bandwidth));
        pass(60 * SECOND);
        offer(20 * expected, bytes);
        pass(10 * SECOND);

        assertThat(served)
                .hasSizeBetween(10 * expected * 99 / 100, 10 * expected * 101 / 100)
                .isSorted();
    }

    @Test
    void aNewCapAppliesToWhatIsHeld() {
        throttle.limit(new RateLimits(0, 1 << 20));
        offer(100, 1 << 20);
        throttle.limit(new RateLimits(1000, 0));
        pass(SECOND / 5);

        assertThat(served).hasSize(100);
    }

    @Test
    void aDeepQueueStarvesNoOtherClient() {
        throttle.limit(new RateLimits(10, 0));
        offer(128, 4096);
        throttle.submit(new VolumeIo(data, () -> {}).prepare(volume, VolumeIo.Op.WRITE, 512, 512, false), "urgent", 4);
        pass(SECOND / 4);
        assertThat(served).startsWith(0L, 512L);
    }
}
