package io.blocklane.system.cluster;

import static io.blocklane.system.cluster.ProcessCluster.GROUP;
import static io.blocklane.system.cluster.ProcessCluster.NODES;
import static io.blocklane.system.cluster.ProcessCluster.patiently;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.client.ScsiException;
import io.blocklane.internal.api.Api;
import io.blocklane.system.InjectsFaults;
import io.blocklane.system.Noise;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;

/** One node has a real file system that is too small for its replica. */
@InjectsFaults
class FullReplicaTest {
    private static final String SMALL = "n3";
    private static final int MIB = 1 << 20;
    private static final int DISK_MIB = 120;
    private static final MountOptions HOST = MountOptions.defaults().withDeadline(ProcessCluster.PATIENCE);

    @Test
    void itSaysSoWaitsForRoomAndRecoversAfterADelete(@TempDir(cleanup = CleanupMode.ON_SUCCESS) Path folder)
            throws IOException, GeneralSecurityException {
        try (ProcessCluster cluster = new ProcessCluster(
                folder, "store.reserve: 4M", "cluster.log-size: 4M", "cluster.election-timeout-millis: 500")) {
            cluster.addLauncher(
                    SMALL,
                    "unshare",
                    "--map-root-user",
                    "--mount",
                    "sh",
                    "-ec",
                    "mount -t tmpfs -o size=" + DISK_MIB + "m small \"$0\"; exec \"$@\"",
                    Files.createDirectories(cluster.dataOf(SMALL).resolve("groups"))
                            .toString());
            cluster.start(NODES);
            List<String> kept = cluster.serve("kept", MIB);
            long size = (DISK_MIB + 16L) * MIB;
            cluster.call(
                    "n1",
                    "POST",
                    "/volumes",
                    "{'name': 'big', 'group_with': 'kept', 'size': " + size + "}",
                    Object.class);
            fill(
                    cluster.call("n1", "POST", "/exports", "{'volume': 'big', 'any_host': true}", Api.ExportView.class)
                            .paths(),
                    size);
            fill(kept, MIB);

            patiently("a report of the full disk")
                    .untilAsserted(() -> assertThat(cluster.member(SMALL, "n1").fault())
                            .containsPattern("full|no room|[Nn]o space"));
            long copies = copiesBegun(cluster);
            // This is three times the pause after which a replica is tried again. One copy may find out what it needs.
            await("no further copy")
                    .during(Duration.ofSeconds(10))
                    .atMost(Duration.ofSeconds(20))
                    .until(() -> copiesBegun(cluster) <= copies + 1);
            assertThat(cluster.member(SMALL, "n1").works()).isFalse();

            cluster.call("n1", "DELETE", "/volumes/big?force=true", "", Object.class);
            cluster.awaitWhole();
            cluster.awaitEqualDigests();
        }
    }

    private static long copiesBegun(ProcessCluster cluster) throws IOException {
        return cluster.log(SMALL)
                .lines()
                .filter(line -> line.matches(".*Copying .* of group " + GROUP + ".*"))
                .count();
    }

    /** If the small node leads, it refuses writes until it has passed the lead on. */
    private static void fill(List<String> uris, long size) throws IOException {
        try (Mount mount = Mount.open(uris, HOST)) {
            for (long next = 0; next < size; next += MIB) {
                long offset = next;
                patiently("a write")
                        .pollInSameThread()
                        .ignoreException(ScsiException.class)
                        .untilAsserted(() -> mount.write(offset, ByteBuffer.wrap(Noise.bytes(offset + 1, MIB))));
            }
        }
    }
}
