package io.blocklane.internal.server.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.api.ClusterView;
import io.blocklane.internal.api.Verification;
import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.catalog.VolumeChanges;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.volume.BlockingIo;
import io.blocklane.internal.server.volume.Records;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Replicas that are behind, wrong or new become equal to the others. */
class ResyncTest extends SimulatedClusterFixture {
    private final List<String> volumes = new ArrayList<>(List.of("disk"));
    private final List<String> snapshots = new ArrayList<>();
    private int names;

    @Test
    void aShortAbsenceIsMadeUpFromTheLog() throws IOException {
        cluster.stop(follower);
        cluster.write("disk", 0, NEW);
        cluster.start(follower);

        cluster.assertReplicasAreEqual();
        assertThat(bytesCopiedTo(follower)).isZero();
    }

    @Test
    void afterALongAbsenceOnlyWhatChangedIsCopied() throws IOException {
        for (int mib = 0; mib < 4; mib++) {
            cluster.write("disk", (long) mib * MIB, SimulatedCluster.noise(mib, MIB));
        }
        cluster.awaitWhole();
        cluster.stop(follower);
        cluster.write("disk", 2 * MIB, NEW);
        cluster.discard("disk", 3 * MIB, MIB);
        cluster.snapshot("disk@gold");
        cluster.clone("one", "disk@gold");
        cluster.clone("other", "disk@gold");
        cluster.apply(new VolumeChanges.Delete("disk@gold", false));
        cluster.outrunTheLog("disk");
        cluster.start(follower);

        cluster.assertReplicasAreEqual();
        assertThat(bytesCopiedTo(follower)).isBetween((long) BLOCK, MIB / 8L);
    }

    @ParameterizedTest
    @ValueSource(longs = {1, 2, 3})
    void anyHistoryLeavesTheReplicasEqual(long seed) throws IOException {
        SplittableRandom random = new SplittableRandom(seed);
        for (String away : SimulatedCluster.FOUNDERS) {
            change(random, 4);
            cluster.stop(away);
            change(random, 12);
            cluster.outrunTheLog("disk");
            cluster.start(away);
            cluster.assertReplicasAreEqual();
            assertThat(bytesCopiedTo(away)).isPositive();
        }
    }

    private void change(SplittableRandom random, int count) throws IOException {
        for (int i = 0; i < count; i++) {
            String volume = volumes.get(random.nextInt(volumes.size()));
            String snapshot = snapshots.isEmpty() ? null : snapshots.get(random.nextInt(snapshots.size()));
            // The same few blocks, so that histories overlap.
            cluster.write(
                    volume,
                    512L * random.nextInt(128),
                    SimulatedCluster.noise(random.nextLong(), 512 * random.nextInt(1, 32)));
            cluster.discard(volume, 512L * random.nextInt(128), 512 * random.nextInt(1, 32));
            switch (random.nextInt(snapshot == null ? 3 : 8)) {
                case 0, 1 -> {
                    snapshots.add(volume + "@s" + ++names);
                    cluster.snapshot(volume + "@s" + names);
                }
                case 2 ->
                    cluster.apply(new VolumeChanges.Resize(volume, (long) BLOCK * random.nextInt(32, 2048), true));
                case 3, 4 -> {
                    volumes.add("v" + ++names);
                    cluster.clone("v" + names, snapshot);
                }
                case 5 -> cluster.apply(new VolumeChanges.RollBack(snapshot, null));
                case 6 -> {
                    snapshots.remove(snapshot);
                    cluster.apply(new VolumeChanges.Delete(snapshot, false));
                }
                default -> {
                    if (!volume.equals("disk")) {
                        volumes.remove(volume);
                        snapshots.removeIf(name -> name.startsWith(volume + "@"));
                        cluster.apply(new VolumeChanges.Delete(volume, true));
                    }
                }
            }
        }
    }

    @Test
    void aFollowerThatGetsNoEntriesIsDegradedAndThenRestarted() throws IOException {
        ModelRaft.Member deaf = memberOn(follower);
        deaf.dropsEntries = true;
        cluster.write("disk", 0, NEW);

        cluster.advanceUntil(
                "a degraded group", () -> cluster.view(leader, group).state() == ClusterView.GroupState.DEGRADED);
        assertThat(cluster.view(leader, group, follower).shortfall()).isEqualTo(ClusterView.Shortfall.BEHIND);
        cluster.assertReplicasAreEqual();
        assertThat(memberOn(follower)).isNotSameAs(deaf);
    }

    /** Restarts the node, and meanwhile gives its replica a wrong block with a right checksum. */
    private void falsify(String node, long offset) throws IOException {
        long id = cluster.catalog().volume("disk").id();
        cluster.stop(node);
        try (Store store = Store.open(
                cluster.folderOf(node, group), cluster.optionsOf(node).store())) {
            new BlockingIo(store.find(id).orElseThrow(), BLOCK).write(offset, ByteBuffer.wrap(NEW));
        }
        cluster.start(node);
    }

    @Test
    void aReplicaThatCaughtUpFromAWrongOneDoesNotHelpItOutvoteTheRightOne() throws IOException {
        cluster.stop(third);
        cluster.write("disk", MIB, OLD);
        cluster.outrunTheLog("disk");
        falsify(leader, MIB);
        var unused = memberOn(cluster.leaderOf("disk")).transferLeadership(leader, SimulatedCluster.ELECTION_TIMEOUT);
        cluster.simulated(leader).hosts.put(group, 1);
        cluster.clock.sleep(SimulatedCluster.ELECTION_TIMEOUT);
        assertThat(cluster.leaderOf("disk")).isEqualTo(leader);

        cluster.start(third);
        cluster.clock.sleep(Duration.ofMinutes(1));

        assertThat(bytesCopiedTo(third)).isPositive();
        assertThat(bytesCopiedTo(follower)).isZero();
        assertThat(cluster.view(leader, group).replicasDiffer()).isTrue();
    }

    @Test
    void aResyncedReplicaCountsAgainOnceAllAreBack() throws IOException {
        cluster.stop(follower);
        cluster.outrunTheLog("disk");
        cluster.stop(third);
        cluster.start(follower);
        cluster.clock.sleep(Duration.ofMinutes(1));
        assertThat(bytesCopiedTo(follower)).isPositive();
        // After this restart it has no digest of that round, for the third replica to match later.
        cluster.stop(follower);
        cluster.start(follower);

        cluster.start(third);
        cluster.clock.sleep(Duration.ofMinutes(1));

        falsify(third, MIB);
        cluster.awaitWhole();
        cluster.node(leader).queries().verify();
        cluster.assertReplicasAreEqual();
        assertThat(cluster.read("disk", MIB, BLOCK)).containsOnly(0);
    }

    @Test
    void aRepairOfTheCatalogTakesEffectWithoutARestart() throws IOException {
        cluster.snapshot("disk@kept");
        cluster.awaitWhole();
        cluster.stop(follower);
        try (Store store = Store.open(
                cluster.folderOf(follower, ClusterMap.CATALOG_GROUP),
                cluster.optionsOf(follower).store())) {
            store.commit(List.of(new Records.Remove("catalog/volume/disk@kept")));
        }
        cluster.start(follower);
        cluster.awaitWhole();
        assertThat(cluster.node(follower).catalog().state().volumes()).doesNotContainKey("disk@kept");

        cluster.node(leader).queries().verify();
        cluster.assertReplicasAreEqual();
        assertThat(cluster.node(follower).catalog().state().volumes()).containsKey("disk@kept");
    }

    @Test
    void aReplicaWithOtherContentIsOutvotedAndRepaired() throws IOException {
        falsify(follower, 0);
        cluster.awaitWhole();

        assertThat(cluster.node(leader).queries().verify().groups())
                .filteredOn(digests -> digests.id() == group)
                .singleElement()
                .matches(Verification.GroupDigests::differs);
        cluster.assertReplicasAreEqual();
        assertThat(firstBlock()).isEqualTo(OLD);
    }

    @Test
    void aNewNodeIsFilledAtTheSetRateAndADrainedOneLosesItsReplicaOnlyThen() throws IOException {
        for (int mib = 0; mib < 8; mib++) {
            cluster.write("disk", (long) mib * MIB, SimulatedCluster.noise(mib, MIB));
        }
        cluster.node(third).nodes().add("n4", SimulatedCluster.address("n4"), null);
        cluster.start("n4");
        cluster.advanceUntil("the new node", () -> cluster.catalog().cluster().isActive("n4"));
        long start = cluster.clock.nanoTime();
        cluster.node(third).nodes().drain(leader, true);
        cluster.advanceUntil("the deletion", () -> !Files.exists(cluster.folderOf(leader, group)));

        assertThat(Duration.ofNanos(cluster.clock.nanoTime() - start))
                .isGreaterThan(Duration.ofSeconds(8 * MIB / SimulatedCluster.FILL_RATE));
        assertThat(bytesCopiedTo("n4")).isEqualTo(8 * MIB);
        assertThat(cluster.catalog().cluster().group(group).orElseThrow().holders())
                .containsExactlyInAnyOrder(follower, third, "n4");
        cluster.assertReplicasAreEqual();
        assertThat(cluster.read("disk", 7 * MIB, MIB)).isEqualTo(SimulatedCluster.noise(7, MIB));
    }
}
