package io.blocklane.internal.server.pool;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** {@code scripts/crash-model pool} runs it for longer. */
class PoolCrashTest {
    private static final int CRASHES_PER_SEED = 25;
    private static final long CRASHES = Long.getLong("blocklane.crashes", 50);

    /** With this many crashes, some come during every step of a copy. */
    private static final long THOROUGH = 2000;

    private static final Map<String, Integer> CRASHES_BY_STEP = new ConcurrentSkipListMap<>();

    static LongStream seeds() {
        Long only = Long.getLong("blocklane.seed");
        long first = Long.getLong("blocklane.firstSeed", 1);
        return only != null ? LongStream.of(only) : LongStream.range(first, first + CRASHES / CRASHES_PER_SEED);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void noCrashAndNoAbsentDriveLosesOrChangesABlock(long seed, @TempDir Path directory) throws IOException {
        new PoolModel(seed, new SimulatedMachine(directory, CRASHES_BY_STEP)).run(CRASHES_PER_SEED);
    }

    @AfterAll
    static void aLongRunHasCrashedInEveryStep() {
        if (CRASHES >= THOROUGH) {
            System.out.println("Crashes during each step: " + CRASHES_BY_STEP);
            assertThat(CRASHES_BY_STEP.keySet()).containsAll(SimulatedMachine.STEPS);
        }
    }
}
