package io.blocklane.system.protection;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.BackupApi;
import io.blocklane.system.Cli;
import io.blocklane.system.Http;
import io.blocklane.system.Shell;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Schedules on a stepped clock, with a directory as their repository. */
class ScheduleTest {
    private static final Instant START = Instant.parse("2027-01-01T10:20:00Z");
    private static final Duration HOUR = Duration.ofHours(1);

    @TempDir
    Path directory;

    private SteppedServer server;
    private Cli cli;
    private Disk disk;
    private Path share;
    private String url;

    @BeforeEach
    void start() throws IOException {
        server = new SteppedServer(directory.resolve("data"), START, UnaryOperator.identity());
        cli = server.cli;
        disk = new Disk(cli, "disk", Disk.MIB);
        disk.write(0, Disk.MIB);
        share = Files.createDirectory(directory.resolve("share"));
        url = "file://" + share;
    }

    @AfterEach
    void stop() throws IOException {
        server.close();
    }

    private void create(String options) {
        cli.run("schedule create " + options);
        server.step(Duration.ZERO);
    }

    private List<String> backups() throws IOException {
        return Api.JSON
                .readTree(Cli.execute("backup", "list", url, "--json").output())
                .findValuesAsText("snapshot");
    }

    private String health() throws IOException {
        return Http.of(cli.dataDirectory()).send("GET /health").body();
    }

    private String metrics() throws IOException {
        return Http.of(cli.dataDirectory()).send("GET /metrics").body();
    }

    @Test
    void retentionDeletesOnlyItsOwnSnapshotsThatNoHostUses() {
        create("a --volume disk --every 1h --keep 1");
        cli.run("schedule delete a");
        cli.run("snapshot create disk@a-20200101-000000");
        create("a --volume disk --every 1h --keep 2");
        cli.run("export create disk@a-20270101-102000-2 --any-host");
        create("b --volume disk --every 1d --keep 1");

        IntStream.range(0, 4).forEach(unused -> server.step(HOUR));

        assertThat(disk.snapshots())
                .containsExactly(
                        "a-20270101-102000",
                        "a-20200101-000000",
                        "a-20270101-102000-2",
                        "b-20270101-102000",
                        "a-20270101-132000",
                        "a-20270101-142000");
    }

    @Test
    void downtimeAndJumpsOfTheClockCostOneRunAndNoTier() throws IOException {
        create("s --volume disk --every 1h --keep-hourly 4");
        server.server.restart();
        server.step(Duration.ofMinutes(5));
        assertThat(disk.snapshots()).hasSize(1);

        server.setClock(Instant.parse("2037-06-01T00:00:00Z"));
        server.step(Duration.ofMinutes(1));
        server.setClock(START.plus(HOUR));
        server.step(HOUR);
        assertThat(disk.snapshots())
                .containsExactly("s-20270101-102000", "s-20370601-000000", "s-20270101-112000", "s-20270101-122000");

        server.step(HOUR);
        server.step(HOUR);
        assertThat(disk.snapshots()).hasSize(4).doesNotContain("s-20370601-000000");
    }

    @Test
    void labelsChooseVolumesAndAMissingOneDoesNotStopTheOthers() throws IOException {
        cli.run("volume create gold --size 1M --label Tier=Gold --label site=a");
        cli.run("volume create doomed --size 1M");
        cli.run("volume create plain --size 1M --label tier=silver");
        create("s --volume disk doomed --label tier=gold --every 1h --keep 1");
        cli.run("volume rename disk root");
        cli.run("volume delete doomed --force");

        server.step(HOUR);

        assertThat(cli.json("snapshot list", Api.SnapshotView[].class))
                .extracting(Api.SnapshotView::name)
                .containsExactly("gold@s-20270101-112000", "root@s-20270101-112000");
        assertThat(health()).contains("degraded", "schedule_failed");
        assertThat(cli.run("schedule list")).contains("there is no volume doomed");
        cli.run("schedule set s --volume root");
        assertThat(health()).contains("\"ok\"");
    }

    @Test
    void whileTheRepositoryIsAwayTheBaseIsKeptAndTheScheduleFails() throws IOException {
        create("s --volume disk --every 1h --keep 2 --keep-local 1 --backup-to " + url);
        Path away = Files.move(share, directory.resolve("away"));
        for (int hour = 0; hour < 3; hour++) {
            disk.write(0, Disk.BLOCK);
            server.step(HOUR);
        }
        assertThat(disk.snapshots()).containsExactly("s-20270101-102000", "s-20270101-132000");
        assertThat(cli.run("schedule show s")).contains("FAILED", "does not exist");
        assertThat(health()).contains("schedule_failed");
        assertThat(metrics())
                .contains(
                        "volume_backup_age_seconds{volume=\"disk\"} 10800.0",
                        "volume_snapshot_age_seconds{volume=\"disk\"} 0.0",
                        "volume_backup_interval_seconds{volume=\"disk\"} 3600.0");

        Files.move(away, share);
        server.step(Duration.ofMinutes(1));

        assertThat(health()).contains("\"ok\"");
        assertThat(backups()).containsExactly("s-20270101-102000", "s-20270101-132000");
        assertThat(disk.snapshots()).containsExactly("s-20270101-132000");
        assertThat(cli.json("backup jobs", BackupApi.JobView[].class))
                .filteredOn(job -> job.error() == null)
                .extracting(BackupApi.JobView::movedBytes)
                .containsExactly((long) Disk.MIB, (long) Disk.BLOCK);
    }

    @Test
    void aScheduleLeavesAnAdminsBackupAndItsBaseAlone() throws IOException {
        create("s --volume disk --every 1h --keep 1");
        cli.run("backup create disk@s-20270101-102000 " + url);
        cli.run("schedule set s --backup-to " + url);

        server.step(HOUR);
        server.step(HOUR);

        assertThat(backups()).containsExactly("s-20270101-102000", "s-20270101-122000");
        assertThat(disk.snapshots()).isEqualTo(backups());
    }

    @Test
    void aBackupThatAnAdminAsksForStaysAlthoughTheScheduleHadMadeIt() throws IOException {
        create("s --volume disk --every 1h --keep 1 --backup-to " + url);
        cli.run("backup create disk@s-20270101-102000 " + url);

        server.step(HOUR);

        assertThat(backups()).containsExactly("s-20270101-102000", "s-20270101-112000");
    }

    @Test
    void aBackupThatLacksAPartDoesNotTakeThePlaceOfAWholeOne() throws IOException {
        create("s --volume disk --every 1h --keep 2 --backup-to " + url);
        server.step(HOUR);
        Shell.run("find \"$1\" -path '*/parts/*' ! -name '*-full-*' -delete", share);

        server.step(HOUR);

        assertThat(backups()).contains("s-20270101-102000", "s-20270101-122000");
        assertThat(cli.run("schedule show s"))
                .contains("has missing or damaged objects in the older backups s-20270101-112000");
    }

    @Test
    void theVolumesOfOneRunAreAllBackedUpAlthoughTheNextRunBegins() throws IOException {
        cli.run("volume create log --size 1M");
        Disk slow = new Disk(cli, "data", 16 * Disk.MIB);
        slow.write(0, slow.content.length);

        cli.run("schedule create s --volume data log --every 1h --keep 5 --keep-local 1 --backup-to " + url);
        await().pollInterval(Duration.ofMillis(10))
                .until(() -> cli.run("backup jobs").contains("data@"));
        cli.run("schedule run s");

        server.step(Duration.ZERO);

        assertThat(backups())
                .containsExactly(
                        "s-20270101-102000", "s-20270101-102000-2", "s-20270101-102000", "s-20270101-102000-2");
    }

    @Test
    void encryptionIsNotDroppedByMistakeAndAnAbandonedRepositoryPinsNoSnapshot() throws IOException {
        Path key = Files.writeString(directory.resolve("key"), "ab".repeat(32));
        create("s --volume disk --every 1h --keep 1 --backup-to " + url + " --key-file " + key);
        assertThat(cli.attempt("schedule set s --backup-to file://" + directory).output())
                .contains("are encrypted");

        cli.run("schedule set s --clear backup");
        server.step(HOUR);

        assertThat(disk.snapshots()).containsExactly("s-20270101-112000");
    }

    @Test
    void aScrubRunsEachMonthAndItsTimeOutlastsARestart() throws IOException {
        server.step(HOUR);
        server.step(Duration.ofDays(29));
        assertThat(cli.json("scrub status", Api.ScrubView.class).state()).isEqualTo(Api.ScrubState.NEVER);

        server.step(Duration.ofDays(1));
        await().until(() -> cli.json("scrub status", Api.ScrubView.class).state() == Api.ScrubState.FINISHED);
        server.step(HOUR);
        server.server.restart();

        assertThat(metrics()).contains("blocklane_scrub_age_seconds 3600.0");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "--volume disk --every 1h | say how many snapshots to keep",
                "--volume disk --keep 1 | either an interval",
                "--every 1h --keep 1 | needs a label, or the names",
                "--volume dsik --every 1h --keep 1 | there is no volume 'dsik'",
                "--volume disk --every 24 --keep 1 | is not an interval",
                "--volume disk --every 1M --keep 1 | use --cron for months",
                "--volume disk --every 1h --keep 1001 | from 1 to 1000",
                "--volume disk --every 1h --keep 1 --time-zone Mars | is not a time zone",
                "--volume disk --every 1h --keep 1 --keep-local 1 | is for a schedule that makes backups",
                "--volume disk --every 1h --keep 1 --backup-to s3://me:hunter2@bucket | a repository is s3://BUCKET/PREFIX"
            })
    void aMistakeIsRefusedWithItsCause(String options, String cause) {
        Shell.Result result = cli.attempt("schedule create s " + options);

        assertThat(result.output()).hasLineCount(1).contains(cause).doesNotContain("hunter2");
        assertThat(cli.json("schedule list", BackupApi.ScheduleView[].class)).isEmpty();
    }
}
