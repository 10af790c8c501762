package io.blocklane.internal.server.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code scripts/crash-model} runs it for longer. */
class CrashTest {
    private static final int CRASHES_PER_SEED = 25;

    static LongStream seeds() {
        Long only = Long.getLong("blocklane.seed");
        return only != null
                ? LongStream.of(only)
                : LongStream.rangeClosed(1, Long.getLong("blocklane.crashes", 300) / CRASHES_PER_SEED);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void noCrashLosesOrMixesData(long seed, @TempDir Path directory) throws IOException {
        new CrashModel(seed, new SimulatedDisk(directory)).run(CRASHES_PER_SEED);
    }

    @ParameterizedTest
    @ValueSource(strings = {"slots", "journal", "metadata"})
    void theModelNoticesAMissingSync(String of, @TempDir Path directory) {
        SimulatedDisk disk = new SimulatedDisk(directory);
        disk.slots.skipSyncs = of.equals("slots");
        disk.journal.skipSyncs = of.equals("journal");
        disk.skipMetadataSyncs = of.equals("metadata");
        assertThatThrownBy(() -> new CrashModel(1, disk).run(CRASHES_PER_SEED))
                .isInstanceOf(AssertionError.class)
                .hasMessageMatching(
                        "(?s).*(holds what it may not|is damaged|there are|has another size|is inconsistent|are lost|is lost).*");
    }

    @Test
    void aSeedRepeatsEveryWriteAndSyncInOrder(@TempDir Path directory) throws IOException {
        List<Long> traces = new ArrayList<>();
        for (long seed : List.of(7L, 7L, 8L)) {
            SimulatedDisk disk = new SimulatedDisk(directory.resolve("run" + traces.size()));
            new CrashModel(seed, disk).run(CRASHES_PER_SEED);
            traces.add(disk.trace());
        }
        assertThat(traces.get(1)).isEqualTo(traces.get(0)).isNotEqualTo(traces.get(2));
    }
}
