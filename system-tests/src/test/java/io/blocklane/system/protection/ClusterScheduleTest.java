package io.blocklane.system.protection;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.internal.api.Api;
import io.blocklane.system.Cli;
import io.blocklane.system.Noise;
import io.blocklane.system.cluster.TestCluster;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Arrays;
import java.util.Objects;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ClusterScheduleTest {
    @Test
    void aScheduleRunsOnceAndGoesOnWithoutTheCatalogsLeader(@TempDir Path directory) throws IOException {
        String url = "file://" + Files.createDirectory(directory.resolve("share"));
        try (TestCluster cluster = new TestCluster(directory.resolve("cluster"))) {
            await().atMost(TestCluster.PATIENCE).until(() -> cluster.view("n1").level() > 1);
            String leader = await().atMost(TestCluster.PATIENCE)
                    .until(() -> cluster.view("n1").groups().get(0).leader(), Objects::nonNull);
            Cli cli = cluster.cli(leader.equals("n1") ? "n2" : "n1");
            Disk disk = new Disk(cli, "old", Disk.MIB);
            disk.write(0, Disk.MIB);
            cli.run("schedule create s --volume old --every 2s --keep 100 --backup-to " + url);
            await().atMost(TestCluster.PATIENCE).until(() -> cli.volume("old").lastBackup() != null);

            try (Mount host = cluster.mount("old")) {
                cli.run("volume rename old disk");
                cli.run("volume resize disk --size 2M");
                assertThat(host.refreshSize()).isEqualTo(2 * Disk.MIB);
                cluster.stop(leader);
                Noise.write(host, Disk.MIB, disk.content);
            }
            Instant written = Instant.now();
            await().atMost(TestCluster.PATIENCE)
                    .until(() -> Instant.parse(cli.volume("disk").lastBackup()).isAfter(written));
            cli.run("schedule set s --pause");

            assertThat(cli.json("snapshot list", Api.SnapshotView[].class))
                    .extracting(snapshot -> Instant.parse(snapshot.taken()).getEpochSecond() / 2)
                    .hasSizeGreaterThan(1)
                    .doesNotHaveDuplicates();
            cli.run("backup restore copy " + url + " --group-with disk");
            assertThat(Disk.checksumOf(cli, "copy"))
                    .isEqualTo(Arrays.hashCode(ByteBuffer.allocate(2 * Disk.MIB)
                            .put(disk.content)
                            .put(disk.content)
                            .array()));
        }
    }
}
