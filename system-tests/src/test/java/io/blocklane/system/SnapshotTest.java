package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.internal.api.Api;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Snapshots, clones, rollback and resizing, from the command line and over iSCSI. */
class SnapshotTest extends VolumeContract {
    private static final byte[] FIRST = Noise.bytes(1, MIB);
    private static final byte[] SECOND = Noise.bytes(2, MIB);

    @Test
    void aSnapshotIsReadOnlyAndACloneOutlivesItsOrigin() throws IOException {
        write("disk", 0, FIRST);
        cli.run("snapshot create Disk@Monday");
        write("disk", 0, SECOND);
        Api.VolumeView clone = cli.json("volume create copy --from disk@monday", Api.VolumeView.class);
        assertThat(read("disk@monday", 0, MIB)).isEqualTo(FIRST);
        assertThatThrownBy(() -> write("disk@monday", 0, SECOND)).hasMessageContaining("write protected");
        assertThat(List.of(
                        clone.wwid(),
                        cli.volume("disk").wwid(),
                        cli.volume("disk@monday").wwid()))
                .doesNotHaveDuplicates();

        write("copy", MIB, SECOND);
        cli.run("volume delete disk --force");
        server.restart();
        assertThat(read("copy", 0, 2 * MIB)).startsWith(FIRST).endsWith(SECOND);
        assertThat(cli.run("snapshot list") + cli.run("export list")).doesNotContain("disk");
        await().until(() -> space().used() == 2 * MIB);
    }

    /** The writer keeps the first volume at most one ahead of the second, and so has every moment. */
    @Test
    void aSnapshotOfSeveralVolumesIsOfOneMoment() throws IOException {
        cli.serve("log", "--size 1M --write-back");
        AtomicBoolean writing = new AtomicBoolean(true);
        try (Mount first = mount("disk");
                Mount second = mount("log")) {
            CompletableFuture<Void> writer = Background.start(() -> {
                for (int count = 1; writing.get(); count++) {
                    first.write(0, ByteBuffer.allocate(512).putInt(0, count));
                    second.write(0, ByteBuffer.allocate(512).putInt(0, count));
                }
            });
            IntStream.range(0, 5).forEach(i -> cli.run("snapshot create disk@" + i + " log@" + i));
            writing.set(false);
            writer.join();
        }
        for (int i = 0; i < 5; i++) {
            assertThat(ByteBuffer.wrap(read("disk@" + i, 0, 512)).getInt()
                            - ByteBuffer.wrap(read("log@" + i, 0, 512)).getInt())
                    .isBetween(0, 1);
        }
    }

    @Test
    void aRollbackWaitsForTheHostsAndKeepsLaterSnapshots() throws IOException {
        write("disk", 0, FIRST);
        cli.run("snapshot create disk@a");
        try (Mount mount = mount("disk")) {
            Noise.write(mount, 0, SECOND);
            cli.run("snapshot create disk@b");
            assertRefused("snapshot rollback disk@a", 4, "is attached by 'iqn.");
        }
        await().until(() -> cli.attempt("snapshot rollback disk@a").status() == 0);
        assertThat(read("disk", 0, MIB)).isEqualTo(FIRST);
        assertThat(read("disk@b", 0, MIB)).isEqualTo(SECOND);
        assertThat(cli.volume("disk").heldBySnapshots()).isEqualTo(MIB);
    }

    @Test
    void growthIsAnnouncedAndWhatShrinkingCutOffStaysGone() throws IOException {
        try (Mount mount = mount("disk")) {
            Noise.write(mount, 63 * MIB, FIRST);
            cli.run("volume resize disk --size 1T");
            await().until(() -> {
                Noise.read(mount, 0, 512);
                return mount.size() == 1L << 40;
            });
            Noise.write(mount, (1L << 40) - MIB, SECOND);

            cli.run("volume resize disk --size 63.5M --force");
            assertThat(cli.volume("disk").live()).isEqualTo(MIB / 2);
            cli.run("volume resize disk --size 64M");
            assertThat(Noise.read(mount, 63 * MIB, MIB)).isEqualTo(Arrays.copyOf(Arrays.copyOf(FIRST, MIB / 2), MIB));
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "snapshot create disk@b nothing@b         | 3 | no volume 'nothing'",
                "snapshot delete disk                     | 2 | VOLUME@SNAPSHOT",
                "volume create b --from dusk              | 3 | no volume 'dusk'",
                "volume create b                          | 2 | give --size",
                "volume resize disk --size 1M             | 4 | --force",
                "volume delete disk                       | 4 | --force",
                "volume delete disk@a                     | 2 | not a valid volume name",
            })
    void aMistakeGetsOneLineAndChangesNothing(String command, int status, String message) {
        cli.run("snapshot create disk@a");
        assertRefused(command, status, message);
        assertThat(cli.json("snapshot list disk", Api.SnapshotView[].class))
                .extracting(Api.SnapshotView::name)
                .containsExactly("disk@a");
    }
}
