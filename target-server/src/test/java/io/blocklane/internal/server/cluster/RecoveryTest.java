package io.blocklane.internal.server.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blocklane.internal.api.ClusterView;
import io.blocklane.internal.server.catalog.ClusterChanges;
import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.catalog.VolumeChanges;
import io.blocklane.internal.server.cluster.membership.Feature;
import io.blocklane.internal.server.cluster.replica.ReplicaSalvage;
import io.blocklane.internal.server.volume.Replication;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.Volumes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Stream;
import org.apache.ratis.util.FileUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Replicas whose files are damaged or gone, and groups that lose their quorum for good. */
class RecoveryTest extends SimulatedClusterFixture {
    private void removeByForce(String survivor, ClusterChanges.Loss loss) throws IOException {
        cluster.clock.sleep(SimulatedCluster.ELECTION_TIMEOUT);
        cluster.node(survivor).nodes().remove(SimulatedCluster.othersThan(survivor), loss);
    }

    @ParameterizedTest
    @ValueSource(strings = {"metadata/CURRENT", "journal", "."})
    void aReplicaThatHasLostFilesIsCopiedAgain(String lost) throws IOException {
        cluster.stop(follower);
        FileUtils.deleteFully(cluster.folderOf(follower, group).resolve(lost).normalize());
        cluster.start(follower);

        cluster.assertReplicasAreEqual();
        assertThat(bytesCopiedTo(follower)).isEqualTo(BLOCK);
    }

    @Test
    void aDamagedCatalogIsCopiedAgain() throws IOException {
        cluster.stop(follower);
        Files.delete(cluster.folderOf(follower, ClusterMap.CATALOG_GROUP).resolve("metadata/CURRENT"));
        cluster.start(follower);

        cluster.advanceUntil(
                "the catalog",
                () -> cluster.node(follower).catalog().state().volumes().containsKey("disk"));
        cluster.assertReplicasAreEqual();
    }

    @Test
    void aScrubGoesOnToTheOtherGroupsAfterOneWithDamagedMetadata() throws IOException {
        cluster.stop(follower);
        cluster.start(follower);
        cluster.awaitWhole();
        try (Stream<Path> files =
                Files.list(cluster.folderOf(follower, ClusterMap.CATALOG_GROUP).resolve("metadata"))) {
            for (Path table :
                    files.filter(file -> file.toString().endsWith(".sst")).toList()) {
                Files.write(table, NEW, StandardOpenOption.WRITE);
            }
        }
        LongAdder checked = new LongAdder();

        assertThatThrownBy(() -> cluster.node(follower).volumes().scrub(new Volumes.ScrubVisitor() {
                    @Override
                    public void checked(int bytes) {
                        checked.add(bytes);
                    }

                    @Override
                    public void damaged(long id, long offset) {}
                }))
                .hasMessageContaining(".sst");
        assertThat(checked.sum()).isEqualTo(BLOCK);
    }

    @Test
    void aReplicaWhoseFolderIsGoneDoesNotMakeAQuorumWithOneThatIsBehind() throws IOException {
        cluster.stop(third);
        cluster.write("disk", 0, NEW);
        cluster.stopAbruptly(List.of(leader, follower));
        FileUtils.deleteFully(cluster.folderOf(follower, group));
        cluster.start(follower);
        cluster.start(third);

        cluster.clock.sleep(Duration.ofMinutes(1));
        assertThat(cluster.view(third, group).state()).isEqualTo(ClusterView.GroupState.NO_QUORUM);
        cluster.start(leader);
        assertThat(firstBlock()).isEqualTo(NEW);
        cluster.assertReplicasAreEqual();
    }

    @Test
    void aDamagedStoreIsNotErasedWhileItMayBeTheBestThatIsLeft() throws IOException {
        cluster.stop(third);
        cluster.write("disk", 0, NEW);
        cluster.stopAbruptly(List.of(leader, follower));
        Path current = cluster.folderOf(follower, group).resolve("metadata/CURRENT");
        byte[] content = Files.readAllBytes(current);
        Files.delete(current);
        cluster.start(follower);
        cluster.start(third);
        cluster.clock.sleep(Duration.ofMinutes(1));
        assertThat(cluster.view(third, group, follower).fault()).contains("CURRENT", "accept-loss");

        cluster.stop(follower);
        Files.write(current, content);
        cluster.start(follower);
        assertThat(firstBlock()).isEqualTo(NEW);
    }

    @Test
    void aReplicaWhoseLossWasAcceptedInErrorGivesWayToWholeOnes() throws IOException {
        cluster.snapshot("disk@s");
        cluster.stopAbruptly(SimulatedCluster.FOUNDERS);
        Files.delete(cluster.folderOf(leader, group).resolve("slots/0000"));
        ReplicaSalvage.acceptLoss(cluster.optionsOf(leader), group);
        for (String node : SimulatedCluster.FOUNDERS) {
            cluster.start(node);
        }

        cluster.assertReplicasAreEqual();
        assertThat(firstBlock()).isEqualTo(OLD);
    }

    @Test
    void aReplicaWhoseLossWasAcceptedWaitsForAWholeOneThatStartsAMomentLater() throws IOException {
        cluster.snapshot("disk@s");
        cluster.awaitWhole();
        cluster.stopAbruptly(SimulatedCluster.FOUNDERS);
        Files.delete(cluster.folderOf(leader, group).resolve("slots/0000"));
        ReplicaSalvage.acceptLoss(cluster.optionsOf(leader), group);
        Files.delete(cluster.folderOf(third, group).resolve("slots/0000"));
        cluster.start(leader);
        cluster.start(third);
        cluster.clock.sleep(SimulatedCluster.ELECTION_TIMEOUT.multipliedBy(5));
        cluster.start(follower);

        assertThat(firstBlock()).isEqualTo(OLD);
        cluster.assertReplicasAreEqual();
        assertThat(bytesCopiedTo(leader)).isEqualTo(BLOCK);
    }

    @Test
    void aGroupIsShownAsFullOnANodeThatHasRoomItself() throws IOException {
        for (int i = 0; i < SimulatedCluster.FOUNDERS.size(); i++) {
            cluster.createVolume("single" + i, 8 * MIB, 1);
            if (!cluster.leaderOf("single" + i).equals(leader)) {
                cluster.write("single" + i, 0, SimulatedCluster.noise(i, MIB));
                cluster.write("single" + i, MIB, SimulatedCluster.noise(i, MIB));
            }
        }
        cluster.simulated(leader).hosts.put(group, 1);
        assertThat(cluster.view(leader, group).full()).isFalse();

        cluster.apply(new VolumeChanges.LimitSpace((long) MIB, null));
        cluster.clock.sleep(Duration.ofSeconds(15));

        assertThat(cluster.attempt(leader, "disk", VolumeIo.Op.WRITE)).isEqualTo(VolumeIo.Status.NO_SPACE);
        assertThat(cluster.view(leader, group).full()).isTrue();
        assertThat(cluster.node(leader).view().nodes())
                .filteredOn(node -> node.available() > 0)
                .map(ClusterView.NodeView::name)
                .containsExactly(leader);
    }

    @Test
    void aReplicaWhoseAcceptLossWasInterruptedDoesNotPassForWhole() throws IOException {
        cluster.stopAbruptly(SimulatedCluster.FOUNDERS);
        Path folder = cluster.folderOf(leader, group);
        Files.delete(folder.resolve("slots/0000"));
        // With a file in the place of the log's folder, the command fails after it has salvaged the store.
        Path log = folder.resolve("log");
        Path aside = Files.move(log, folder.resolve("aside"));
        Files.createFile(log);
        assertThatThrownBy(() -> ReplicaSalvage.acceptLoss(cluster.optionsOf(leader), group))
                .isInstanceOf(IOException.class);
        Files.delete(log);
        Files.move(aside, log);
        for (String node : SimulatedCluster.FOUNDERS) {
            cluster.start(node);
        }

        cluster.assertReplicasAreEqual();
        assertThat(bytesCopiedTo(leader)).isEqualTo(BLOCK);
    }

    @Test
    void aReplicaThatGivesWayAfterAnAcceptedLossKeepsTheEntriesThatOnlyItsLogHas() throws IOException {
        memberOn(follower).holdsBackApply = true;
        memberOn(third).dropsEntries = true;
        cluster.write("disk", 0, NEW);
        cluster.stopAbruptly(SimulatedCluster.FOUNDERS);
        Files.delete(cluster.folderOf(follower, group).resolve("slots/0000"));
        ReplicaSalvage.acceptLoss(cluster.optionsOf(follower), group);
        cluster.start(follower);
        cluster.start(third);

        assertThat(firstBlock()).isEqualTo(NEW);
        cluster.start(leader);
        cluster.assertReplicasAreEqual();
    }

    @Test
    void anOnlyReplicaThatHasLostItsStoreStartsEmptyOnlyOnceThatIsAccepted() throws IOException {
        int solo = cluster.createVolume("solo", MIB, 1);
        String holder = cluster.leaderOf("solo");
        cluster.stop(holder);
        FileUtils.deleteFully(cluster.folderOf(holder, solo));
        cluster.start(holder);
        cluster.clock.sleep(Duration.ofMinutes(1));
        assertThat(cluster.view(holder, solo, holder).fault()).contains("it has lost its store");

        cluster.stop(holder);
        ReplicaSalvage.acceptLoss(cluster.optionsOf(holder), solo);
        cluster.start(holder);
        cluster.advanceUntil(
                "a catalog without the volume",
                () -> !cluster.catalog().volumes().containsKey("solo"));
        cluster.awaitWhole();
    }

    @Test
    void aNodeWithAnEmptyDiskCannotPassForItsOldSelf() throws IOException {
        cluster.stop(third);
        FileUtils.deleteFully(cluster.optionsOf(third).groupsDirectory());
        cluster.start(third);
        cluster.clock.sleep(Duration.ofSeconds(30));

        assertThat(cluster.raft.member(third, ClusterMap.CATALOG_GROUP)).isEmpty();
        assertThat(cluster.view(third, ClusterMap.CATALOG_GROUP, third).fault())
                .contains("does not have the data directory that it joined with");
    }

    @Test
    void theLastSurvivorGoesOnOnlyWhenToldAndKeepsEntriesThatItHadNotApplied() throws IOException {
        memberOn(follower).holdsBackApply = true;
        cluster.write("disk", 0, NEW);
        cluster.stopAbruptly(List.of(leader, third));
        cluster.clock.sleep(Duration.ofMinutes(1));
        assertThat(cluster.roleOf(follower, "disk")).isEqualTo(Replication.Role.NO_QUORUM);

        removeByForce(follower, ClusterChanges.Loss.NODES);
        assertThat(firstBlock()).isEqualTo(NEW);
    }

    @Test
    void aSnapshotThatWentWithTheRemovedNodesLeavesTheCatalog() throws IOException {
        memberOn(follower).dropsEntries = true;
        cluster.snapshot("disk@late");
        cluster.stopAbruptly(List.of(leader, third));
        removeByForce(follower, ClusterChanges.Loss.NODES);

        assertThat(cluster.catalog().volumes()).containsOnlyKeys("disk");
        assertThat(firstBlock()).isEqualTo(OLD);
    }

    @Test
    void aNodeThatIsUpCannotBeRemovedByForce() {
        assertThatThrownBy(() -> removeByForce(follower, ClusterChanges.Loss.NODES))
                .hasMessageContaining("is up");
    }

    @Test
    void theFeatureLevelRisesByItselfAndOutlastsARestart() throws IOException {
        cluster.stopAbruptly(SimulatedCluster.FOUNDERS);
        cluster.start(follower);
        assertThat(cluster.node(follower).view().level()).isEqualTo(Feature.SUPPORTED_LEVEL);
    }
}
