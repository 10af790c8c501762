package io.blocklane.system.soak;

import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The soak's verdict, on made-up samples of its default run: ten, two minutes apart. */
class VitalsTest {
    private static final long NATIVE_KIB = 200 * 1024;
    private static final long SAMPLES_PER_DAY = 24 * 60 / 2;

    private static List<Vitals> series(IntToLongFunction nativeKib) {
        return IntStream.range(0, 10)
                .mapToObj(sample -> new Vitals(20_000, nativeKib.applyAsLong(sample), 40, 80))
                .toList();
    }

    @Test
    void aLeakOfOneGibibyteADayFails() {
        assertThatThrownBy(
                        () -> Vitals.assertFlat(series(sample -> NATIVE_KIB + sample * (1L << 20) / SAMPLES_PER_DAY)))
                .hasMessageContaining("native memory");
    }

    @Test
    void cachesThatFillEarlyAndOneLateSpikePass() {
        assertThatCode(() -> Vitals.assertFlat(
                        series(sample -> NATIVE_KIB * Math.min(sample, 4) / 4 + (sample == 9 ? 30_000 : 0))))
                .doesNotThrowAnyException();
    }
}
