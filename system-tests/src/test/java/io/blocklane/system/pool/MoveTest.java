package io.blocklane.system.pool;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blocklane.client.Mount;
import io.blocklane.client.Reservations;
import io.blocklane.client.ScsiException;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.DriveApi;
import io.blocklane.system.Background;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

/** The online copy between drives, and the commands that use it. */
class MoveTest extends PoolContract {
    private static final int SNAPSHOTS = 20;

    @Test
    void aVolumeMovesUnderLoadWithItsSnapshotsClonesAndReservationAndTakesNoMoreSpace() throws IOException {
        cli.run("volume create data --size 8M --drive b");
        Map<String, byte[]> contents = new TreeMap<>();
        for (int i = 0; i < SNAPSHOTS; i++) {
            write("data", i % 8L * MIB, i);
            cli.run("snapshot create data@" + i);
            contents.put("data@" + i, read("data@" + i, 0, 8 * MIB));
        }
        for (int i = 1; i <= 3; i++) {
            cli.run("volume create clone" + i + " --from data@" + 5 * i);
            write("clone" + i, 0, 100 + i);
            contents.put("clone" + i, read("clone" + i, 0, 8 * MIB));
        }
        // The clone and the next snapshot still share what this one had.
        cli.run("snapshot delete --force data@10");
        contents.remove("data@10");
        String wwid = cli.volume("data").wwid();

        try (Mount holder = Mount.open(uri("clone1"));
                CheckedLoad load = new CheckedLoad(uri("data"))) {
            holder.reservations().register(7);
            holder.reservations().reserve(Reservations.Type.WRITE_EXCLUSIVE_ALL_REGISTRANTS);
            load.awaitProgress();
            cli.run("volume move data --drive c");
            load.awaitProgress();
            assertThat(holder.reservations().state().keys()).containsExactly(7L);
        }

        // Each snapshot has one MiB of its own, as has each clone, and the load has rewritten the whole volume.
        PoolCli.soon()
                .untilAsserted(() -> assertThat(pool.drives())
                        .extracting(DriveApi.DriveView::used)
                        .containsExactly(0L, (SNAPSHOTS + 3L + 8) * MIB, 0L));
        assertThat(cli.volume("data").wwid()).isEqualTo(wwid);
        assertThat(pool.copies("clone3").current()).containsExactly("c");
        cli.run("drive remove b");
        for (Map.Entry<String, byte[]> content : contents.entrySet()) {
            assertThat(Arrays.mismatch(read(content.getKey(), 0, 8 * MIB), content.getValue()))
                    .as(content.getKey())
                    .isEqualTo(-1);
        }
    }

    @Test
    void aThrottledMoveShowsItsProgressAndResumesAfterARestartWithoutItsTarget() throws IOException {
        cli.run("volume create data --size 64M --drive b");
        for (int i = 0; i < 64; i++) {
            write("data", (long) i * MIB, i);
        }
        cli.run("volume move data --drive c --rate 2M --no-wait");
        PoolCli.soon()
                .until(() -> pool.copies("data").progress() != null
                        && pool.copies("data").progress().bytes() > 8 * MIB);
        assertThat(cli.run("volume show data")).containsPattern("MiB of 64 MiB copied, \\d+ s left");

        restartAfter("mv c unmounted; mkdir c");
        cli.run("snapshot create data@meanwhile");
        restartAfter("mv -T unmounted c");
        PoolCli.soon()
                .until(() -> pool.copies("data").progress() != null
                        && pool.copies("data").progress().total() > 0);
        assertThat(pool.copies("data").progress().total()).isLessThan(62L * MIB);
        cli.run("volume move data --drive c --rate 1G");
        for (int i = 0; i < 64; i += 3) {
            assertHolds("data", (long) i * MIB, i);
        }
    }

    @Test
    void volumesAreSpreadMirroredDrainedAndEndUpInAPlainDataDirectory() throws IOException {
        for (String name : List.of("x", "y", "z")) {
            cli.run("volume create " + name + " --size 10G");
            write(name, 0, 1);
        }
        assertThat(pool.drives())
                .allSatisfy(drive -> assertThat(drive.volumes()).hasSize(1));

        try (CheckedLoad load =
                new CheckedLoad(cli.serve("busy", "--size 4M --drive b").uris().get("iscsi"))) {
            cli.run("volume set busy --copies 2 --drive c");
            assertThat(pool.copies("busy").current()).containsExactlyInAnyOrder("b", "c");
            assertRefused("drive remove b", "still has volumes");
            cli.run("drive drain b");
            assertThat(pool.copies("busy").current()).containsExactlyInAnyOrder("first", "c");
            assertRefused("volume create w --size 1M --drive b", "being drained");
            cli.run("drive remove b");
            assertRefused("drive drain c", "a mirror needs two drives");
            cli.run("volume set busy --copies 1");
            cli.run("drive drain c");
            cli.run("drive remove c");
            load.awaitProgress();
        }

        server.restart();
        assertThat(pool.drive("first").requests())
                .as("the requests that pass through a drive's queue")
                .isNull();
        assertThat(pathOf("first.witness")).isEmptyDirectory();
        for (String name : List.of("x", "y", "z")) {
            assertHolds(name, 0, 1);
        }
    }

    @Test
    void aCloneTakesItsOriginsMirrorAwayOnlyByForce() throws IOException {
        create("origin", "--copies 2");
        cli.run("snapshot create origin@s");
        cli.run("volume create clone --from origin@s");

        assertRefused("volume set clone --copies 1", "shares its drives with origin");
        assertThat(pool.copies("origin").current()).hasSize(2);

        cli.run("volume set clone --copies 1 --force");
        assertThat(pool.copies("origin").drives()).hasSize(1);
    }

    @Test
    void enablingOneDriveDoesNotEndTheDrainOfAnother() throws IOException {
        add("d");
        create("mirror", "--copies 2 --drive b --drive c");
        write("mirror", MIB, 2);
        write("mirror", 2 * MIB, 3);
        cli.run("drive drain b --rate 1M --no-wait");
        cli.run("drive drain c --rate 1M --no-wait");

        cli.run("drive enable b");

        pool.awaitRedundancy();
        assertThat(pool.copies("mirror").current()).hasSize(2).doesNotContain("c");
    }

    @Test
    void aSnapshotOfVolumesOnDifferentDrivesIsOfOneMoment() throws IOException {
        List<String> names = List.of("x", "y", "z");
        create("x", "--drive first");
        create("y", "--drive b --write-back");
        create("z", "--copies 2 --drive b --drive c");
        AtomicBoolean done = new AtomicBoolean();
        try (Mount x = Mount.open(uri("x"));
                Mount y = Mount.open(uri("y"));
                Mount z = Mount.open(uri("z"))) {
            CompletableFuture<Void> counting = Background.start(() -> {
                for (long count = 1; !done.get(); count++) {
                    for (Mount mount : List.of(x, y, z)) {
                        mount.write(MIB, ByteBuffer.allocate(4096).putLong(0, count));
                    }
                }
            });
            for (int i = 0; i < SNAPSHOTS; i++) {
                cli.run("snapshot create x@%d y@%<d z@%<d".formatted(i));
            }
            done.set(true);
            counting.join();
        }

        Set<Long> moments = new HashSet<>();
        for (int i = 0; i < SNAPSHOTS; i++) {
            List<Long> counts = new ArrayList<>();
            for (String name : names) {
                counts.add(ByteBuffer.wrap(read(name + "@" + i, MIB, 4096)).getLong());
            }
            assertThat(counts).isSortedAccordingTo(Comparator.reverseOrder());
            assertThat(counts.get(0) - counts.get(2)).isLessThanOrEqualTo(1);
            moments.add(counts.get(0));
        }
        assertThat(moments).hasSizeGreaterThan(1);
    }

    @Test
    void theSpaceLimitCountsEveryCopyOnEveryDrive() throws IOException {
        create("mirror", "--copies 2");
        create("lone", "--drive c");
        cli.run("space --limit 4M");

        assertThatThrownBy(() -> write("mirror", MIB, 2)).hasCauseInstanceOf(ScsiException.class);
        write("mirror", 0, 3);
        assertHolds("mirror", 0, 3);
        assertThat(pool.scrub()).isZero();
    }

    @Test
    void aRequestThatCannotBeMetNamesItsCause() throws IOException {
        create("data", "--drive b");
        assertRefused("volume create x --size 1M --copies 3", "1 or 2 copies");
        assertRefused("volume create x --size 1M --copies 1 --drive b --drive c", "2 drives are named for 1 copy");
        assertRefused("volume create x --size 1M --copies 2 --drive b --drive B", "name each only once");
        assertRefused("volume move data --drive nowhere", "there is no drive 'nowhere'");
        assertRefused("volume move data --drive c --rate 1k", "at least 1 MiB a second");
        assertRefused("drive add b " + pathOf("d"), "drive 'b' already exists");
        assertThat(cli.json("volume list", Api.VolumeView[].class)).hasSize(1);
    }
}
