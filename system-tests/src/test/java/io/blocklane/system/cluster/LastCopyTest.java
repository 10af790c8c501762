package io.blocklane.system.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.internal.server.Server;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.verbs.MemoryFabric;
import io.blocklane.system.Cli;
import io.blocklane.system.InjectsFaults;
import io.blocklane.system.Noise;
import io.blocklane.system.Shell;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a node does when no other can tell it what its data should be. */
@InjectsFaults
class LastCopyTest {
    private static final byte[] DATA = Noise.bytes(1, 8192);

    @TempDir
    private Path folder;

    @Test
    void aDamagedOnlyReplicaIsKeptUntilItsLossIsAccepted() throws IOException {
        try (TestCluster cluster = new TestCluster(folder)) {
            cluster.cli().run("volume create solo --size 1M --replicas 1");
            try (Mount mount = cluster.mount("solo")) {
                Noise.write(mount, 0, DATA);
            }
            String holder = cluster.holdersOf("solo").get(0);
            int group = cluster.groupOf("solo").number();
            String config = "--config=" + folder.resolve(holder + "/blocklane.yaml");
            cluster.stop(holder);
            Shell.run("rm \"$1\"/groups/$2/metadata/CURRENT", cluster.dataOf(holder), group);

            cluster.start(holder);
            await().atMost(TestCluster.PATIENCE)
                    .untilAsserted(() -> assertThat(cluster.cli(holder)
                                    .attempt("cluster status")
                                    .output())
                            .contains("CURRENT", "accept-loss"));
            cluster.stop(holder);
            Shell.Result unnamed = Cli.execute("accept-loss", config);
            assertThat(unnamed.status()).isOne();
            assertThat(unnamed.output()).contains("Group " + group, "--group");
            assertThat(acceptLoss(holder, group)).contains("The loss is accepted");

            cluster.start(holder);
            cluster.awaitWhole();
            try (Mount mount = cluster.mount("solo")) {
                assertThat(Noise.read(mount, 0, DATA.length)).isEqualTo(DATA);
            }
        }
    }

    @Test
    void theDataOfOneClusterIsRefusedWithTheCertificatesOfAnother() throws IOException {
        try (TestCluster cluster = new TestCluster(folder.resolve("own"))) {
            Path other = folder.resolve("other");
            Cli.execute(
                    "cluster", "init", "--out=" + other, cluster.entry("n1"), cluster.entry("n2"), cluster.entry("n3"));
            cluster.stop("n3");
            Config mixed = cluster.configOf(other.resolve("n3"))
                    .with(Config.DATA_DIR, cluster.dataOf("n3").toString());

            assertThatThrownBy(() -> new Server(mixed, MemoryFabric::new).close())
                    .hasMessageContaining("holds the data of cluster");
        }
    }

    private String acceptLoss(String node, int group) {
        return Cli.execute("accept-loss", "--config=" + folder.resolve(node + "/blocklane.yaml"), "--group=" + group)
                .output();
    }
}
