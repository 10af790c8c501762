package io.blocklane.internal.target.store;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class CrashTest {
    private static final int CRASHES = 15;

    @Property(tries = 20, seed = "1", shrinking = net.jqwik.api.ShrinkingMode.OFF)
    void noCrashLosesOrMixesData(@ForAll long seed) throws IOException {
        new CrashModel(seed, new SimulatedDisk()).run(CRASHES);
    }

    @Test
    void theModelNoticesAMissingSlotSync() {
        SimulatedDisk disk = new SimulatedDisk();
        disk.skipSlotSyncs = true;

        assertThatThrownBy(() -> new CrashModel(1, disk).run(CRASHES)).isInstanceOf(AssertionError.class);
    }

    @Test
    void theModelNoticesAMissingLogSync() {
        SimulatedDisk disk = new SimulatedDisk();
        disk.skipLogSyncs = true;

        assertThatThrownBy(() -> new CrashModel(1, disk).run(CRASHES)).isInstanceOf(AssertionError.class);
    }
}
