package io.blocklane.system.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.MountOptions;
import io.blocklane.internal.api.Api;
import io.blocklane.system.Cli;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The commands that change a volume's group and replicas, with real hosts. */
class VolumeMoveTest {
    @Test
    void hostsOverScsiAndNvmeSeeOneHistoryThroughMovesAndChangesOfReplicas(@TempDir Path folder) throws IOException {
        try (TestCluster cluster = new TestCluster(folder)) {
            Cli cli = cluster.cli();
            cli.serve("disk", "--size " + Clients.VOLUME_SIZE);
            cli.serve("other", "--size 1M");
            cli.run("volume create mate --size 1M --group-with disk");
            Api.ExportView export = await().atMost(TestCluster.PATIENCE)
                    .until(() -> cli.export("disk"), view -> view.nvmePaths().size() == 3);
            cluster.awaitWhole();
            int home = cli.volume("disk").group();
            assertThat(cli.attempt("export create mate --any-host --target other")
                            .output())
                    .contains("--group-with");

            try (Clients clients = new Clients(
                    List.of(export.paths().get(0), export.nvmePaths().get(0)), MountOptions.defaults())) {
                cli.run("snapshot create disk@both other@both");

                cli.run("volume move disk --group-with other");
                assertThat(cli.volume("disk").group())
                        .isEqualTo(cli.volume("other").group())
                        .isNotEqualTo(home);
                clients.awaitProgress();

                cli.run("volume set disk --replicas 1");
                assertThat(cluster.holdersOf("disk")).hasSize(1);
                assertThat(cluster.holdersOf("other")).hasSize(3);
                clients.awaitProgress();

                cli.run("volume set disk --replicas 3");
                assertThat(cluster.holdersOf("disk")).hasSize(3);
                clients.awaitProgress();

                clients.finish();
            }
            assertThat(cli.export("disk").paths()).containsExactlyInAnyOrderElementsOf(export.paths());
            assertThat(cli.run("snapshot list disk")).contains("disk@both");
            cluster.assertReplicasAreIdentical();
        }
    }
}
