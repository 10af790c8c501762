package io.blocklane.internal.server.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.api.ClusterView;
import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.catalog.VolumeChanges;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.ratis.util.FileUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Replicas that are out of service for long, in a cluster with a fourth node that has room. */
class HealingTest extends SimulatedClusterFixture {
    private static final String SPARE = "n4";

    @BeforeEach
    void addSpareNode() throws IOException {
        cluster.node(leader).nodes().add(SPARE, SimulatedCluster.address(SPARE), null);
        cluster.start(SPARE);
        cluster.advanceUntil("the new node", () -> cluster.catalog().cluster().isActive(SPARE));
        cluster.awaitWhole();
    }

    private List<String> wanted() {
        return cluster.catalog().cluster().group(group).orElseThrow().wanted();
    }

    private void awaitReplicasOn(String... nodes) {
        cluster.advanceUntil("the move", () -> {
            ClusterView.GroupView view = cluster.view(SPARE, group);
            return view.state() == ClusterView.GroupState.OK
                    && view.members().stream()
                            .map(ClusterView.MemberView::node)
                            .collect(Collectors.toSet())
                            .equals(Set.of(nodes));
        });
    }

    @Test
    void theReplicaOfANodeThatStaysDownIsRebuiltAndItsOldOneDeletedWhenItReturns() throws IOException {
        cluster.stopAbruptly(List.of(third));

        assertThat(cluster.advanceUntil("the rebuild", () -> wanted().contains(SPARE)))
                .isGreaterThanOrEqualTo(SimulatedCluster.REBUILD_AFTER);
        awaitReplicasOn(leader, follower, SPARE);
        cluster.write("disk", BLOCK, NEW);
        cluster.start(third);
        cluster.advanceUntil("the deletion", () -> !Files.exists(cluster.folderOf(third, group)));

        cluster.assertReplicasAreEqual();
        cluster.stopAbruptly(List.of(leader));
        assertThat(firstBlock()).isEqualTo(OLD);
        assertThat(cluster.read("disk", BLOCK, BLOCK)).isEqualTo(NEW);
    }

    @Test
    void aNodeThatOnlyOneOtherCannotReachKeepsItsReplica() {
        String judge = cluster.view(leader, ClusterMap.CATALOG_GROUP).leader();
        String victim = Stream.of(follower, third)
                .filter(node -> !node.equals(judge))
                .findFirst()
                .orElseThrow();
        cluster.cutLink(judge, victim);
        cluster.clock.sleep(SimulatedCluster.REBUILD_AFTER.plusSeconds(10));

        assertThat(cluster.node(judge)
                        .catalog()
                        .state()
                        .cluster()
                        .group(group)
                        .orElseThrow()
                        .wanted())
                .contains(victim);
    }

    @Test
    void neitherADrainNorANewRackGivesAReplicaToANodeThatIsDown() throws IOException {
        cluster.stopAbruptly(List.of(SPARE));
        cluster.clock.sleep(SimulatedCluster.ELECTION_TIMEOUT);
        for (String node : List.of(follower, third)) {
            cluster.racks.put(node, "a");
            cluster.stop(node);
            cluster.start(node);
            cluster.advanceUntil(
                    "the rack", () -> cluster.catalog().cluster().node(node).rack() != null);
        }
        assertThat(wanted()).doesNotContain(SPARE);

        cluster.node(leader).nodes().drain(third, true);
        assertThat(wanted()).doesNotContain(SPARE);
    }

    @Test
    void aReplicaThatFailsAgainAndAgainIsRebuilt() {
        cluster.raft.onJoin = () -> cluster.raft.member(third, group).ifPresent(member -> member.holdsBackApply = true);
        cluster.clock.onTick(() -> cluster.raft
                .member(third, group)
                .filter(member -> cluster.view(leader, group, third).fault() == null)
                .ifPresent(member -> member.abort("its disk hangs")));

        cluster.advanceUntil("the rebuild", () -> wanted().contains(SPARE));
    }

    @Test
    void maintenanceHoldsTheRebuildOffUntilItEnds() throws IOException {
        cluster.node(leader).nodes().setMaintenance(third, true);
        cluster.stop(third);
        cluster.clock.sleep(SimulatedCluster.REBUILD_AFTER.plusSeconds(10));
        assertThat(wanted()).contains(third);

        cluster.node(leader).nodes().setMaintenance(third, false);
        awaitReplicasOn(leader, follower, SPARE);
    }

    @Test
    void aNodeThatReturnsInTimeKeepsItsReplicaAndItsAbsencesDoNotAddUp() throws IOException {
        for (int absence = 0; absence < 2; absence++) {
            cluster.stop(third);
            cluster.clock.sleep(SimulatedCluster.REBUILD_AFTER.minusSeconds(20));
            cluster.start(third);
            cluster.awaitWhole();
        }
        assertThat(wanted()).contains(third);
    }

    @Test
    void nothingIsRebuiltOnANodeWithoutRoom() throws IOException {
        cluster.write("disk", MIB, SimulatedCluster.noise(3, MIB));
        cluster.apply(new VolumeChanges.LimitSpace((long) MIB, null));
        cluster.stopAbruptly(List.of(third));
        cluster.clock.sleep(SimulatedCluster.REBUILD_AFTER.plusSeconds(10));
        assertThat(wanted()).contains(third);

        cluster.apply(new VolumeChanges.LimitSpace(0L, null));
        awaitReplicasOn(leader, follower, SPARE);
    }

    @Test
    void aReplicaThatCannotBeOpenedIsRebuiltElsewhereAlthoughItsNodeIsUp() throws IOException {
        cluster.stop(third);
        FileUtils.deleteFully(cluster.folderOf(third, group));
        Files.createFile(cluster.folderOf(third, group));
        cluster.start(third);

        awaitReplicasOn(leader, follower, SPARE);
        assertThat(firstBlock()).isEqualTo(OLD);
    }

    @Test
    void aReplicaLeavesARackThatTurnsOutToHaveTwo() throws IOException {
        for (String node : List.of(follower, third)) {
            cluster.racks.put(node, "a");
            cluster.stop(node);
            cluster.start(node);
            cluster.awaitWhole();
        }
        cluster.advanceUntil("the move", () -> wanted().contains(SPARE));

        assertThat(wanted()).contains(leader, SPARE);
        cluster.assertReplicasAreEqual();
    }
}
