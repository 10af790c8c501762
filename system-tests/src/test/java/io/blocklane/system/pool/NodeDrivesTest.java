package io.blocklane.system.pool;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.client.Mount;
import io.blocklane.system.Noise;
import io.blocklane.system.Shell;
import io.blocklane.system.cluster.TestCluster;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The drives of a cluster's node. */
class NodeDrivesTest {
    private static final int BYTES = 1 << 20;

    @Test
    void groupsAreSpreadOverTheDrivesAndThoseOfALostDriveAreRebuiltOnItsReplacement(@TempDir Path folder)
            throws IOException {
        try (TestCluster cluster = new TestCluster(folder.resolve("cluster"))) {
            PoolCli node = new PoolCli(cluster.cli("n1"));
            node.cli().run("drive add b " + folder.resolve("b"));
            for (String volume : List.of("x", "y")) {
                node.cli().serve(volume, "--size 4M");
                cluster.awaitWhole();
                try (Mount mount = cluster.mount(volume)) {
                    Noise.write(mount, 0, Noise.bytes(1, BYTES));
                }
            }
            assertThat(node.drives())
                    .allSatisfy(drive -> assertThat(drive.volumes()).hasSize(1));
            assertThat(node.cli().attempt("drive remove b").output()).contains("still has replicas");
            assertThat(node.cli()
                            .attempt("volume create z --size 1M --copies 2")
                            .output())
                    .contains("each node chooses its own drives");
            String lost = node.drive("b").volumes().get(0);

            cluster.stop("n1");
            Shell.run("rm -r \"$1\"/*", folder.resolve("b"));
            cluster.start("n1");

            PoolCli.soon()
                    .untilAsserted(
                            () -> assertThat(node.health()).contains("drive_down", "is its file system mounted"));
            assertThat(folder.resolve("b")).isEmptyDirectory();
            node.cli().run("drive replace b c " + folder.resolve("c"));
            cluster.awaitWhole();
            assertThat(node.drive("c").volumes()).containsExactly(lost);
            assertThat(node.drive("c").used()).isEqualTo(BYTES);
            node.cli().run("cluster verify");
        }
    }
}
