package io.blocklane.system.protection;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.api.BackupApi;
import io.blocklane.system.Cli;
import io.blocklane.system.Noise;
import io.blocklane.system.Shell;
import io.blocklane.system.TestServer;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The backups that an administrator makes to a repository by hand. */
class RepositoryBackupTest {
    @TempDir
    Path directory;

    private TestServer server;
    private Cli cli;
    private Disk disk;
    private Path share;
    private String url;

    @BeforeEach
    void start() throws IOException {
        server = new TestServer(directory.resolve("data"));
        cli = server.cli;
        disk = new Disk(cli, "disk", 12 * Disk.MIB);
        disk.write(0, 12 * Disk.MIB);
        share = Files.createDirectory(directory.resolve("share"));
        url = "file://" + share;
    }

    @AfterEach
    void stop() throws IOException {
        server.close();
    }

    private long backUp(String arguments) {
        return cli.json("backup create " + arguments + " " + url, BackupApi.JobView.class)
                .movedBytes();
    }

    private static void flipABit(Path part) throws IOException {
        byte[] bytes = Files.readAllBytes(part);
        bytes[1000] ^= 1;
        Files.write(part, bytes);
    }

    private List<Path> parts() throws IOException {
        try (Stream<Path> files = Files.walk(share)) {
            return files.filter(file -> file.getParent().endsWith("parts")
                            && !file.toString().contains("draft"))
                    .sorted()
                    .toList();
        }
    }

    @Test
    void aVolumeIsBackedUpIncrementallyThroughARenameAndResizes() throws IOException {
        assertThat(backUp("disk")).isEqualTo(12 * Disk.MIB);
        cli.run("volume resize disk --size 8M --force");
        assertThat(backUp("disk")).isZero();
        cli.run("volume resize disk --size 12M");
        Arrays.fill(disk.content, 8 * Disk.MIB, 12 * Disk.MIB, (byte) 0);
        disk.write(Disk.MIB, Disk.BLOCK);
        assertThat(disk.snapshots()).hasSize(1);
        cli.run("volume rename disk root");
        assertThat(backUp("root")).isEqualTo(Disk.BLOCK);
        cli.run("drive add second " + directory.resolve("second"));

        cli.run("backup restore copy " + url + " --copies 2");

        assertThat(Disk.checksumOf(cli, "copy")).isEqualTo(disk.checksum());
        assertThat(Cli.execute("backup", "verify", url).output().lines())
                .filteredOn(line -> line.matches("root@backup-.* verified .*"))
                .hasSize(3);
        assertThat(cli.attempt("backup restore root " + url).status()).isEqualTo(4);
    }

    @Test
    void anInterruptedBackupIsFinishedByTheNext() throws IOException {
        String job = cli.json("backup create disk " + url + " --rate 4M --no-wait", BackupApi.JobView.class)
                .id();
        await().atMost(Duration.ofMinutes(1))
                .pollInterval(Duration.ofMillis(10))
                .ignoreExceptions()
                .until(() -> !parts().isEmpty());
        cli.run("backup cancel " + job);
        server.restart();
        disk.write(0, Disk.BLOCK);

        assertThat(backUp("disk")).isLessThan(5 * Disk.MIB);

        cli.run("backup restore copy " + url);
        assertThat(Disk.checksumOf(cli, "copy")).isEqualTo(disk.checksum());
    }

    @Test
    void theOnlyVolumeInARepositoryIsNotRestoredInPlaceOfAnother() {
        cli.run("volume create log --size 1M");
        backUp("disk");
        cli.run("volume delete log");

        assertThat(cli.attempt("backup restore log " + url).output()).contains("has no backup of 'log'", "--from");
        cli.run("backup restore log " + url + " --from disk");
    }

    /** A catalog gives identities by name, so a rebuild would serve the old volume's data under the new one's WWID. */
    @Test
    void aNameMeansTheVolumeThatHasItInTheNewestCatalog() throws IOException {
        backUp("disk");
        cli.run("volume rename disk old");
        cli.run("volume create disk --size 1M");
        cli.run("volume create other --size 1M");
        backUp("other");
        cli.run("volume delete disk");
        cli.run("volume delete old --force");

        assertThat(cli.attempt("backup restore disk " + url).output())
                .contains("has no backup of 'disk'", "old, other");
        assertThat(Cli.execute("backup", "list", url).output()).contains("old@").doesNotContain("disk@");
        cli.run("backup restore old " + url);
        assertThat(Disk.checksumOf(cli, "old")).isEqualTo(disk.checksum());
    }

    @Test
    void theBackupOfADeletedVolumeIsNotTakenForThatOfItsNamesake() {
        backUp("disk");
        cli.run("volume delete disk --force");
        cli.run("volume create disk --size 1M");
        cli.run("volume create other --size 1M");
        backUp("other");

        assertThat(cli.attempt("backup restore disk " + url).output()).contains("last had that name", "--from");
        cli.run("backup restore disk " + url + " --from disk");
    }

    @Test
    void aListingNoticesAMissingCatalog() throws IOException {
        backUp("disk");
        Shell.run("rm \"$1\"/volumes/*/catalogs/*", share);

        Shell.Result listing = Cli.execute("backup", "list", url);

        assertThat(listing.status()).isOne();
        assertThat(listing.output()).contains("objects of volume 'disk' are missing");
    }

    @Test
    void noBackupBuildsOnOneThatWasFoundDamaged() throws IOException {
        cli.run("snapshot create disk@a");
        backUp("disk@a");
        flipABit(parts().get(0));
        assertThat(Cli.execute("backup", "verify", url).status()).isOne();
        assertThat(Cli.execute("backup", "list", url).status()).isOne();

        assertThat(cli.attempt("backup create disk " + url).output()).contains("the new backup is complete, but");

        cli.run("backup restore copy " + url);
        assertThat(Disk.checksumOf(cli, "copy")).isEqualTo(disk.checksum());
        assertThat(Cli.execute("backup", "delete", url, "disk@a").status()).isZero();
        assertThat(parts()).hasSize(2);
    }

    @Test
    void anObjectThatIsPutBackCountsAgainOnceItIsVerified() throws IOException {
        backUp("disk");
        Path part = parts().get(0);
        flipABit(part);
        assertThat(Cli.execute("backup", "verify", url).status()).isOne();
        flipABit(part);

        assertThat(Cli.execute("backup", "verify", url).status()).isZero();

        assertThat(backUp("disk")).isZero();
    }

    @Test
    void noBackupBuildsOnOneWhoseMergeHasMetDamage() throws IOException {
        cli.run("snapshot create disk@a");
        backUp("disk@a");
        Path part = parts().get(0);
        disk.write(4 * Disk.MIB, 8 * Disk.MIB);
        cli.run("snapshot create disk@b");
        backUp("disk@b");
        flipABit(part);
        assertThat(Cli.execute("backup", "delete", url, "disk@a").output()).contains("damaged object");

        cli.attempt("backup create disk " + url);

        cli.run("backup restore copy " + url);
        assertThat(Disk.checksumOf(cli, "copy")).isEqualTo(disk.checksum());
    }

    @Test
    void aScheduleWhoseRepositoryCannotBeUsedIsSavedWithAFailure() {
        Shell.Result created =
                cli.attempt("schedule create s --volume disk --every 1d --keep 1 --backup-to " + url + "/absent");

        assertThat(created.status()).isOne();
        assertThat(created.output()).contains("/absent");
        cli.run("schedule set s --backup-to " + url);
    }

    @Test
    void aBackupOfAnOldSnapshotDoesNotBecomeTheNewest() throws IOException {
        cli.run("snapshot create disk@mon");
        disk.write(0, Disk.BLOCK);
        cli.run("snapshot create disk@tue");
        backUp("disk@tue");
        cli.run("snapshot delete disk@tue");
        backUp("disk@mon");

        cli.run("backup restore copy " + url);

        assertThat(Disk.checksumOf(cli, "copy")).isEqualTo(disk.checksum());
    }

    @Test
    void aNameThatTwoVolumesHaveHadDeletesNeitherBackup() {
        for (int twice = 0; twice < 2; twice++) {
            cli.run("volume create again --size 1M");
            cli.run("snapshot create again@s");
            backUp("again@s");
            cli.run("volume delete again --force");
        }

        assertThat(Cli.execute("backup", "delete", url, "again@s").output()).contains("several volumes", "WWID");
    }

    @Test
    void afterAnImportTheNextBackupIsAFullOne() throws IOException {
        backUp("disk");
        byte[] image = Noise.bytes(7, 12 * Disk.MIB);
        cli.run("image import disk " + Files.write(directory.resolve("image"), image) + " --overwrite");

        assertThat(backUp("disk")).isEqualTo(image.length);

        cli.run("backup restore copy " + url);
        assertThat(Disk.checksumOf(cli, "copy")).isEqualTo(Arrays.hashCode(image));
    }

    @Test
    void aDamagedBackupRestoresNothingUntilItIsMadeAgain() throws IOException {
        cli.run("snapshot create disk@a");
        backUp("disk@a");
        disk.write(0, Disk.BLOCK);
        cli.run("snapshot create disk@b");
        backUp("disk@b");
        Path part = parts().stream()
                .filter(file -> file.toString().endsWith("-full-0.1"))
                .findAny()
                .orElseThrow();
        flipABit(part);

        assertThat(cli.attempt("backup restore copy " + url).output())
                .contains("damaged object", part.getFileName().toString());
        assertThat(cli.run("volume list")).doesNotContain("copy");
        Shell.Result audit = Cli.execute("backup", "verify", url);
        assertThat(audit.status()).isOne();
        assertThat(audit.output()).containsPattern("disk@b .*DAMAGED");

        assertThat(cli.attempt("backup create disk@b --full " + url).output()).contains("the new backup is complete");
        assertThat(Cli.execute("backup", "delete", url, "disk@a").status()).isZero();
        assertThat(Cli.execute("backup", "verify", url).status()).isZero();
        cli.run("backup restore copy " + url);
        assertThat(Disk.checksumOf(cli, "copy")).isEqualTo(disk.checksum());
    }

    @Test
    void aKeyFileMayBeSavedInAnyWayAndIsNeverOverwritten() throws IOException {
        Path key = directory.resolve("key");
        assertThat(Cli.execute("backup", "key", key.toString()).status()).isZero();
        assertThat(Cli.execute("backup", "key", key.toString()).status()).isEqualTo(4);
        backUp("disk --key-file " + key);
        Path retyped = Files.writeString(
                directory.resolve("retyped"),
                "\uFEFF\r\n" + Files.readString(key).strip().toUpperCase(Locale.ROOT) + " \r\n\r\n");
        Path wide = Files.writeString(directory.resolve("wide"), Files.readString(key), StandardCharsets.UTF_16);
        assertThat(cli.attempt("backup restore copy " + url + " --key-file " + wide)
                        .output())
                .contains("wide", "UTF-8");
        Path wrong = Files.writeString(directory.resolve("wrong"), "0".repeat(64));

        assertThat(cli.attempt("backup restore copy " + url + " --key-file " + wrong)
                        .output())
                .contains("wrong key");
        assertThat(cli.attempt("backup create disk " + url).output()).contains("is encrypted");
        assertThat(cli.attempt("backup create disk " + directory.resolve("file") + " --key-file " + key)
                        .status())
                .isEqualTo(2);
        cli.run("backup restore copy " + url + " --key-file " + retyped);
        assertThat(Disk.checksumOf(cli, "copy")).isEqualTo(disk.checksum());
    }
}
