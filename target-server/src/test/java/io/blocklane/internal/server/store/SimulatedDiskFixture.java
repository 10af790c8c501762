package io.blocklane.internal.server.store;

import io.blocklane.internal.server.volume.VolumeSpec;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** An empty simulated disk for each test, and two kinds of volume to create on it. */
abstract class SimulatedDiskFixture {
    static final long CACHE = 1 << 20;
    static final VolumeSpec DURABLE = new VolumeSpec(1, 1L << 30, 512, false);
    static final VolumeSpec WRITE_BACK = new VolumeSpec(2, 1L << 30, 512, true);

    SimulatedDisk disk;

    @BeforeEach
    void makeDisk(@TempDir Path directory) {
        disk = new SimulatedDisk(directory);
    }
}
