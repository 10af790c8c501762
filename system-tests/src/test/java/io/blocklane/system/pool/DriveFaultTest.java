package io.blocklane.system.pool;

import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.Test;
import java.io.IOException;
import java.nio.file.Path;
import io.blocklane.system.InjectsFaults;

/** Each fault of {@code scripts/torture drives} once. */
@InjectsFaults
class DriveFaultTest {
    @Test
    void mirrorsSeeNoErrorWhenADriveVanishesFillsUpFailsHangsOrRots(@TempDir Path folder) throws IOException {
        try (DriveFaults faults = new DriveFaults(folder, "stall-millis: 2000")) {
            for (int turn = 0; turn < DriveFaults.Fault.values().length; turn++) {
                faults.survive(turn);
            }
        }
    }
}
