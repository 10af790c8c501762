package io.blocklane.system.cluster;

import static io.blocklane.system.cluster.ProcessCluster.GROUP;
import static io.blocklane.system.cluster.ProcessCluster.NODES;
import static io.blocklane.system.cluster.ProcessCluster.othersThan;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.system.InjectsFaults;
import io.blocklane.system.Noise;
import io.blocklane.system.disk.FaultyDisk.Part;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;

/** Each test gets three nodes on faulty disks, and the volume "disk" on all of them. */
@InjectsFaults
abstract class ThreeProcesses {
    static final String LOG = Part.RAFT_LOG.ofGroup(GROUP);
    /** Several pages, so that later entries do not write all of them again. */
    static final int LENGTH = 16 << 10;

    static final byte[] OLD = Noise.bytes(1, LENGTH);
    static final byte[] NEW = Noise.bytes(2, LENGTH);
    static final Duration DEADLINE = Duration.ofSeconds(40);

    ProcessCluster cluster;
    List<String> uris;
    String leader;
    String follower;
    String third;

    @BeforeEach
    void start(@TempDir(cleanup = CleanupMode.ON_SUCCESS) Path folder) throws IOException, GeneralSecurityException {
        cluster = new ProcessCluster(folder, "store.reserve: 8M", "cluster.election-timeout-millis: 500");
        cluster.useFaultyDisks();
        cluster.start(NODES);
        uris = cluster.serve("disk", 1 << 20);
        write(0, OLD);
        cluster.awaitWhole();
        leader = cluster.leader();
        follower = othersThan(leader).get(0);
        third = othersThan(leader).get(1);
    }

    @AfterEach
    void kill() {
        cluster.close();
    }

    Mount mount(Duration deadline) throws IOException {
        return Mount.open(uris, MountOptions.defaults().withDeadline(deadline).withRailTimeout(Duration.ofSeconds(2)));
    }

    void write(long offset, byte[] bytes) throws IOException {
        write(offset, bytes, DEADLINE);
    }

    void write(long offset, byte[] bytes, Duration deadline) throws IOException {
        try (Mount mount = mount(deadline)) {
            mount.write(offset, ByteBuffer.wrap(bytes));
        }
    }

    byte[] read() throws IOException {
        try (Mount mount = mount(DEADLINE)) {
            return Noise.read(mount, 0, LENGTH);
        }
    }

    Mount mountWithout(String node) throws IOException {
        return Mount.open(
                uris.stream()
                        .filter(uri -> !uri.contains(cluster.address(node) + ":"))
                        .toList(),
                MountOptions.defaults().withDeadline(DEADLINE).withRailTimeout(Duration.ofSeconds(2)));
    }
}
