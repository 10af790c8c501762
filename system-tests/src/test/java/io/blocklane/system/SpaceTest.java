package io.blocklane.system;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.internal.api.Api;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The figures of space, the limit on it, and the checks for damage. */
class SpaceTest extends VolumeContract {
    @Test
    void theFiguresFollowTheDataAndTheFileSystemGetsItsSpaceBack() throws IOException {
        write("disk", 0, Noise.bytes(1, 32 * MIB));
        cli.run("snapshot create disk@a");
        write("disk", 0, Noise.bytes(2, 4 * MIB));
        write("disk", 8 * MIB, new byte[24 * MIB]);
        assertThat(cli.volume("disk"))
                .extracting(Api.VolumeView::live, Api.VolumeView::heldBySnapshots)
                .containsExactly(8L * MIB, 28L * MIB);
        assertThat(cli.json("snapshot list", Api.SnapshotView[].class))
                .extracting(Api.SnapshotView::exclusive)
                .containsExactly(28L * MIB);

        cli.run("snapshot delete disk@a");
        assertThat(cli.volume("disk").heldBySnapshots()).isZero();
        await().atMost(Duration.ofMinutes(1))
                .until(() -> Long.parseLong(Shell.run("du -sm $1/slots | cut -f1", cli.dataDirectory())) < 10);
        assertThat(space())
                .extracting(Api.SpaceView::used, Api.SpaceView::reclaiming)
                .containsExactly(8L * MIB, 0L);
    }

    @Test
    void atTheLimitOnlyWritesThatNeedMoreSpaceFail() throws IOException {
        try (LogCapture log = new LogCapture();
                Mount mount = mount("disk")) {
            cli.run("space --limit 4M --warn-percent 70");
            Noise.write(mount, 0, Noise.bytes(1, 2 * MIB));
            assertThat(space().warning()).isFalse();
            Noise.write(mount, 2 * MIB, Noise.bytes(1, MIB));
            assertThat(cli.run("space")).contains("NEARLY FULL");
            Noise.write(mount, 3 * MIB, Noise.bytes(1, MIB));
            assertThat(cli.run("space")).containsPattern("State +FULL");
            await().until(() -> log.warnings().toString().contains("over 70%"));

            assertThatThrownBy(() -> Noise.write(mount, 4 * MIB, Noise.bytes(2, 512)))
                    .hasMessageContaining("07/27/07");
            Noise.write(mount, 0, Noise.bytes(2, MIB));
            mount.discard(0, MIB);
            Noise.write(mount, 4 * MIB, Noise.bytes(2, MIB));
        }
        server.restart();
        assertThat(space())
                .extracting(Api.SpaceView::limit, Api.SpaceView::available)
                .containsExactly(4L * MIB, 0L);
    }

    @Test
    void aFlippedBitIsAMediumErrorForItsBlockAndIsNamedByScrubAndCheck() throws IOException {
        byte[] data = Noise.bytes(1, MIB);
        write("disk", MIB, data);
        cli.run("snapshot create disk@a");
        cli.run("volume create mended --from disk@a");
        write("mended", MIB + 8192, new byte[4096]);
        assertThat(cli.run("scrub start")).isEqualTo("Finished: 1 MiB checked, no damage");
        Path file = cli.dataDirectory().resolve("slots/0000");
        int stored = new String(Files.readAllBytes(file), ISO_8859_1).indexOf(new String(data, 9000, 100, ISO_8859_1));
        try (FileChannel slots = FileChannel.open(file, StandardOpenOption.WRITE)) {
            slots.write(ByteBuffer.wrap(new byte[] {(byte) (data[9000] ^ 4)}), stored);
        }

        assertThatThrownBy(() -> read("disk", MIB + 8192, 512)).hasMessageContaining("medium error", "03/11/00");
        assertThat(read("disk", MIB, 8192)).isEqualTo(Arrays.copyOf(data, 8192));
        assertThat(read("disk", MIB + 12288, 4096)).isEqualTo(Arrays.copyOfRange(data, 12288, 16384));
        assertRefused("backup create disk@a " + directory.resolve("a"), 1, "is damaged");
        assertThat(directory.resolve("a")).doesNotExist();
        assertRefused("check", 1, "another server is using");
        Shell.Result scrub = cli.attempt("scrub start");
        server.close();
        assertThat(List.of(scrub, cli.attempt("check"))).allSatisfy(result -> {
            assertThat(result.status()).isEqualTo(1);
            assertThat(result.output())
                    .contains("disk: 4096 bytes at offset 1056768", "disk@a: 4096 bytes at offset 1056768")
                    .doesNotContain("mended", "INCONSISTENT");
        });
    }

    @Test
    void damageInWhatIsCutOffDoesNotHoldUpTheCatalog() throws IOException {
        cli.run("volume create odd --size " + (MIB + 512));
        write("odd", MIB, Noise.bytes(1, 512));
        // The block may be only in the journal and in memory so far.
        server.restart();
        Path slots = cli.dataDirectory().resolve("slots/0000");
        Files.write(slots, new byte[(int) Files.size(slots)], StandardOpenOption.WRITE);
        assertThatThrownBy(() -> read("odd", MIB, 512)).hasMessageContaining("medium error");
        assertThat(cli.json("volume resize odd --size 512K --force", Api.VolumeView.class)
                        .live())
                .isZero();
    }

    /** At that rate it would take half a minute. */
    @Test
    void aScrubKeepsToItsRateAndCanBeStopped() throws IOException {
        write("disk", 0, Noise.bytes(1, 32 * MIB));
        cli.run("scrub start --rate 1M --no-wait");
        await().until(() -> cli.json("scrub status", Api.ScrubView.class).checked() > MIB);
        cli.run("scrub stop");
        assertThat(cli.json("scrub status", Api.ScrubView.class).state()).isEqualTo(Api.ScrubState.STOPPED);
    }
}
