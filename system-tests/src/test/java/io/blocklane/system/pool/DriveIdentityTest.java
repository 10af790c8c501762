package io.blocklane.system.pool;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.internal.api.DriveApi;
import io.blocklane.system.Http;
import io.blocklane.system.LogCapture;
import io.blocklane.system.Shell;
import io.blocklane.system.TestServer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What a server makes of drives that are absent, misplaced or outdated when it starts. */
class DriveIdentityTest extends PoolContract {
    private static final String MIRROR = "--copies 2 --drive first --drive b";

    @Test
    void anEmptyMountPointTakesOutOnlyTheVolumesThatHaveNoOtherCopy() throws IOException {
        create("mirror", MIRROR);
        create("lone", "--drive b");
        String wwid = cli.volume("lone").wwid();

        restartAfter("mv b unmounted; mkdir b");

        assertThat(pool.drive("b").state()).isEqualTo(DriveApi.DriveState.MISSING);
        assertThat(pool.health())
                .contains(
                        "drive_down",
                        "is its file system mounted",
                        "volume_degraded",
                        "mirror",
                        "volume_offline",
                        "lone");
        assertThat(new Http(Http.of(pathOf("first")).url(), null)
                        .send("GET /health")
                        .body())
                .contains("drive_down")
                .doesNotContain("lone", "mounted");
        assertThat(pathOf("b")).isEmptyDirectory();
        assertThatThrownBy(() -> readQuickly("lone")).isInstanceOf(IOException.class);
        assertRefused("snapshot create lone@now", "drive b, which is not online");
        write("mirror", MIB, 2);

        try (LogCapture log = new LogCapture()) {
            List<String> lines = log.lines();
            Shell.run("cd \"$1\"; mv -T unmounted b", folder);
            cli.run("drive enable b");
            pool.awaitRedundancy();
            PoolCli.soon()
                    .untilAsserted(() -> assertThat(lines)
                            .contains("Drive b has a current copy from drive first, for which 1 MiB were copied"));
        }
        assertHolds("lone", 0, 1);
        assertThat(cli.volume("lone").wwid()).isEqualTo(wwid);
        assertThat(pool.scrub()).isZero();
    }

    private void readQuickly(String volume) throws IOException {
        try (Mount mount = Mount.open(uri(volume), MountOptions.defaults().withDeadline(Duration.ofSeconds(1)))) {
            mount.read(0, ByteBuffer.allocate(MIB));
        }
    }

    @Test
    void swappedDrivesAreKnownByTheirIdsAndASharedDeviceIsNamed() throws IOException {
        create("one", "--drive b");
        create("other", "--drive c");
        write("other", 0, 2);

        restartAfter("mv b x; mv c b; mv x c");

        assertThat(pool.drive("b").path()).isEqualTo(pathOf("c").toString());
        assertThat(cli.run("drive list"))
                .contains("b: it was found at " + pathOf("c"))
                .containsPattern("b: it is on the same device .* as c, first");
        assertHolds("one", 0, 1);
        assertHolds("other", 0, 2);
    }

    @Test
    void theDriveOfAnotherServerIsNamedAndLeftAlone() throws IOException {
        try (TestServer stranger = new TestServer(folder.resolve("stranger"))) {
            stranger.cli.run("drive add b " + folder.resolve("foreign"));
            stranger.cli.run("volume create theirs --size 1M --drive b");
            assertRefused("drive add d " + folder.resolve("foreign"), "a server that is running");
        }
        assertRefused("drive add d " + folder.resolve("foreign"), "the data of another server");
        assertRefused("drive add d " + pathOf("b"), "is the directory of a drive already");
        String listing = "cd \"$1\"; find . -type f | sort | xargs cksum";
        String before = Shell.run(listing, folder.resolve("foreign"));

        restartAfter("rm -r b; mv foreign b");

        assertThat(pool.drive("b").state()).isEqualTo(DriveApi.DriveState.FOREIGN);
        assertThat(cli.run("drive list")).contains("holds a drive of another server");
        assertThat(Shell.run(listing, pathOf("b"))).isEqualTo(before);
    }

    @Test
    void anOldCopyOfADriveIsNamedAndNeverServed() throws IOException {
        create("mirror", "--copies 2 --drive b --drive c");
        create("lone", "--drive b");
        restartAfter("cp -a b old");
        write("mirror", 0, 2);
        write("lone", 0, 2);

        restartAfter("rm -r b; mv old b");

        assertThat(pool.drive("b").state()).isEqualTo(DriveApi.DriveState.OLD_COPY);
        assertThat(pool.copies("lone").state()).isEqualTo(DriveApi.Redundancy.OFFLINE);
        assertHolds("mirror", 0, 2);

        server.close();
        assertThat(offline("accept-loss --dry-run").output())
                .contains("'lone' may lose")
                .doesNotContain("mirror");
        assertThat(offline("accept-loss").output()).contains("lone");
        server.start();
        pool.awaitRedundancy();
        assertHolds("lone", 0, 1);
        assertHolds("mirror", 0, 2);
        assertThat(pool.scrub()).isZero();
    }

    @Test
    void theCatalogSurvivesTheLossOfTheFirstDrive() throws IOException {
        create("mirror", MIRROR);
        cli.run("host create web --iqn iqn.test:web");
        cli.run("snapshot create mirror@monday");
        String wwid = cli.volume("mirror").wwid();

        restartAfter("rm -r first");

        assertThat(cli.run("host list")).contains("web");
        assertThat(cli.volume("mirror").wwid()).isEqualTo(wwid);
        cli.run("drive replace first first " + pathOf("first"));
        assertThat(pool.drives()).extracting(DriveApi.DriveView::name).containsExactly("b", "c", "first");

        restartAfter("rm -r b");
        assertHolds("mirror", 0, 1);
        assertHolds("mirror@monday", 0, 1);
    }

    @Test
    void aStaleCopyIsNotServedWhenItsPartnerIsAbsent() throws IOException {
        create("mirror", "--copies 2 --drive b --drive c");
        restartAfter("mv b away");
        write("mirror", 0, 2);

        restartAfter("mv away b; mv c away; mkdir c");

        assertThat(pool.copies("mirror").state()).isEqualTo(DriveApi.Redundancy.OFFLINE);
        assertThatThrownBy(() -> readQuickly("mirror")).isInstanceOf(IOException.class);
        restartAfter("mv -T away c");
        assertHolds("mirror", 0, 2);
    }

    @Test
    void aDriveThatHasMissedChangesDoesNotStartAloneUntilTheLossIsAccepted() throws IOException {
        create("mirror", MIRROR);
        restartAfter("mv first away");
        write("mirror", 0, 2);

        assertThatThrownBy(() -> restartAfter("rm -r first b c first.witness; mv away first"))
                .hasMessageContainingAll("may be outdated", "accept-loss --drive b --drive c");

        assertThat(offline("accept-loss --dry-run --drive b --drive c").output())
                .contains("'mirror' may lose writes that were acknowledged");
        assertThat(offline("accept-loss --drive b --drive c").status()).isZero();
        server.start();
        assertHolds("mirror", 0, 1);
    }

    @Test
    void aLossIsNotAcceptedWhileADriveThatMayKnowMoreIsAbsent() throws IOException {
        create("mirror", "--copies 2 --drive first --drive c");
        restartAfter("mv first away");
        write("mirror", 0, 2);
        create("later", "--drive c");
        assertThatThrownBy(() -> restartAfter("rm -r first b first.witness; mv away first; mv c away"))
                .hasMessageContaining("may be outdated");

        assertThat(offline("accept-loss --drive b").output()).contains("--drive c");
        Shell.run("cd \"$1\"; mv away c", folder);
        assertThat(offline("accept-loss --drive b").status()).isZero();

        server.start();
        assertHolds("mirror", 0, 2);
        assertHolds("later", 0, 1);
    }

    @Test
    void anOldCopyIsNotGivenUpInFavourOfAnAbsentDrive() throws IOException {
        add("d");
        add("e");
        create("mirror", "--copies 2 --drive b --drive c");
        restartAfter("cp -a b old");
        write("mirror", 0, 2);
        server.close();
        Shell.run("cd \"$1\"; rm -r b c; mv old b", folder);

        assertThat(offline("accept-loss").output()).contains("--drive c");
        assertThat(offline("accept-loss --drive c").status()).isZero();

        server.start();
        assertHolds("mirror", 0, 1);
    }

    @Test
    void aDriveThatIsHereAndIntactIsNotGivenUp() throws IOException {
        create("lone", "--drive b");
        server.close();

        assertThat(offline("accept-loss --drive b").output()).contains("'b' is here and intact");
        assertThat(offline("accept-loss --drive first --drive b --drive c").output())
                .contains("is here and intact");
        assertThat(offline("accept-loss --drive bb").output()).contains("only b, c, first");

        server.start();
        assertHolds("lone", 0, 1);
    }

    @Test
    void aDriveCannotLieAmongTheFilesOfAnother() throws IOException {
        assertRefused("drive add d " + pathOf("b/metadata/d"), "inside each other's");
        assertThat(pathOf("b/metadata/d")).doesNotExist();
        Files.createSymbolicLink(pathOf("link"), pathOf("b/slots"));
        assertRefused("drive add d " + pathOf("link/d"), "inside each other's");

        cli.run("drive add e " + pathOf("outer/slots"));
        assertRefused("drive add f " + pathOf("outer"), "inside each other's");
        cli.run("drive add g " + pathOf("c/mounted"));
    }

    @Test
    void aRemovedDriveDoesNotKeepTheAdministratorsToken() {
        PoolCli.soon().until(() -> Files.exists(pathOf("c/admin.token")));
        cli.run("drive remove c");
        PoolCli.soon().until(() -> !Files.exists(pathOf("c/admin.token")));
    }

    @Test
    void aDriveWithOneUnreadableCatalogRecordDoesNotStopTheServer() throws IOException {
        create("mirror", MIRROR);
        // These are long enough to keep the damaged record apart from those that identify the drive.
        for (String host : List.of("h1", "h2", "h3", "h4", "h5")) {
            cli.run("host create " + host
                    + IntStream.range(0, 64)
                            .mapToObj(i -> " --iqn iqn.test:" + host + "x".repeat(200) + i)
                            .collect(Collectors.joining()));
        }

        restartAfter("grep -l test:h3 b/metadata/*.sst | xargs sed -i s/test:h3/test:H3/");

        assertThat(pool.drive("b").problem()).contains("its store is damaged");
        assertHolds("mirror", 0, 1);
    }
}
