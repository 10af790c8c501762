package io.blocklane.system.protection;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import io.blocklane.client.Mount;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.BackupApi;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.verbs.MemoryFabric;
import io.blocklane.system.Http;
import io.blocklane.system.Noise;
import io.blocklane.system.Shell;
import io.blocklane.system.TestServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Backups to a real S3 server. */
class S3BackupTest {
    @TempDir
    static Path shared;

    private static S3Server s3;

    @TempDir
    Path directory;

    @BeforeAll
    static void startS3() throws IOException {
        S3Server.assumeInstalled();
        s3 = new S3Server(shared);
    }

    @AfterAll
    static void stopS3() {
        if (s3 != null) {
            s3.close();
        }
    }

    private static Shell.Result shell(Path dataDirectory, String script, Object argument) {
        return Shell.attempt(
                "export PATH=$PWD/bin:$PATH BLOCKLANE_DATA_DIR=$2 $3; " + script,
                argument,
                dataDirectory,
                String.join(" ", S3Server.variablesFor(s3.endpoint())));
    }

    @Test
    void fiveWeeksOfATieredScheduleKeepWhatTheCalendarSays() throws IOException {
        assertThat(Year.run(s3, directory.resolve("data"), 35, 24)).startsWith("35 runs kept the 9 expected");
    }

    @Test
    void aNewServerIsRebuiltFromTheBucketAndItsKey() throws IOException {
        Path key = directory.resolve("key");
        Disk disk;
        Api.ExportView export;
        String wwid;
        try (TestServer lost = new TestServer(directory.resolve("lost"))) {
            disk = new Disk(lost.cli, "data", 16 * Disk.MIB);
            disk.write(0, 12 * Disk.MIB);
            lost.cli.run("export delete data");
            lost.cli.run("host create web --network 127.0.0.0/8 --group front");
            export = lost.cli.json("export create data --host-group front", Api.ExportView.class);
            wwid = lost.cli.volume("data").wwid();
            lost.cli.run("volume set data --label tier=gold");
            Shell.Result created = shell(
                    lost.cli.dataDirectory(),
                    "blocklane backup key $1; blocklane schedule create nightly --label tier=gold --every 52w --keep 7 --backup-to s3://backups/site --key-file $1",
                    key);
            assertThat(created.output()).contains("(encrypted)").doesNotContain(S3Server.SECRET, "Warning");
            await().atMost(Duration.ofMinutes(1))
                    .until(() -> lost.cli.volume("data").lastBackup() != null);
            disk.write(Disk.MIB, Disk.BLOCK);
            lost.cli.run("schedule run nightly");
            await().atMost(Duration.ofMinutes(1))
                    .untilAsserted(() -> assertThat(lost.cli.json("backup jobs", BackupApi.JobView[].class))
                            .hasSize(2)
                            .allMatch(job -> job.state() == BackupApi.JobState.FINISHED));
            assertThat(Disk.call(lost.cli, "GET /v1/catalog", JsonNode.class).toString())
                    .contains("nightly")
                    .doesNotContain(S3Server.SECRET, Files.readString(key).strip());
        }
        try (TestServer fresh = new TestServer(directory.resolve("fresh"))) {
            Shell.Result rebuilt = shell(fresh.cli.dataDirectory(), """
                    blocklane backup verify s3://backups/site --key-file $1
                    blocklane backup restore data s3://backups/site --key-file $1
                    blocklane catalog restore s3://backups/site --key-file $1
                    blocklane schedule set nightly --backup-to s3://backups/site --key-file $1 --resume""", key);
            assertThat(rebuilt.status()).as(rebuilt.output()).isZero();

            assertThat(fresh.cli.volume("data").wwid()).isEqualTo(wwid);
            assertThat(fresh.cli.export("data").iqn()).isEqualTo(export.iqn());
            try (Mount host = Mount.open(fresh.cli.export("data").uris().get("iscsi"))) {
                assertThat(Arrays.hashCode(Noise.read(host, 0, disk.content.length)))
                        .isEqualTo(disk.checksum());
            }
            // The schedule goes on from the restored snapshot, and sends no data again.
            await().atMost(Duration.ofMinutes(1))
                    .untilAsserted(() -> assertThat(fresh.cli.json("backup jobs", BackupApi.JobView[].class))
                            .anyMatch(job -> job.kind() == BackupApi.JobKind.BACKUP
                                    && job.state() == BackupApi.JobState.FINISHED
                                    && job.movedBytes() == 0));
        }
    }

    @Test
    void eachFailureOfTheBucketNamesItsCauseAndLeavesNoSnapshot() throws IOException {
        try (TestServer server = new TestServer(
                        directory.resolve("data"),
                        new MemoryFabric(),
                        config -> config.with(Config.BACKUP_TIMEOUT, "1"));
                ServerSocket silent = new ServerSocket(0, 8, InetAddress.getLoopbackAddress())) {
            Disk disk = new Disk(server.cli, "disk", Disk.MIB);
            disk.write(0, Disk.MIB);
            String good = S3Server.repository(s3.endpoint(), "faults");
            Http api = Http.of(server.cli.dataDirectory());
            Map.of(
                            good.replace("s3://backups", "s3://nowhere"), "the bucket 'nowhere' does not exist",
                            good.replace(S3Server.SECRET, "wrong"), "refuses the credentials",
                            S3Server.repository("http://127.0.0.1:" + silent.getLocalPort(), "faults"), "too slow")
                    .forEach((repository, cause) -> assertThat(
                                    api.send("POST /v1/backups {'volume': 'disk', 'repository': " + repository + "}")
                                            .body())
                            .contains(cause)
                            .doesNotContain(S3Server.SECRET));
            assertThat(disk.snapshots()).isEmpty();
        }
    }
}
