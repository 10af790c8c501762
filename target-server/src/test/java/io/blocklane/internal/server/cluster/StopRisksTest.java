package io.blocklane.internal.server.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.api.ClusterView;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What a node knows when an administrator asks whether any node may be stopped. */
class StopRisksTest extends SimulatedClusterFixture {
    private List<ClusterView.StopRisk> risks() {
        return cluster.node(leader).freshView().stopRisks();
    }

    @Test
    void aFreshViewShowsANodeThatHasOnlyJustStopped() throws IOException {
        cluster.stopAbruptly(List.of(third));

        assertThat(cluster.node(leader).view().nodes()).allMatch(ClusterView.NodeView::up);
        assertThat(cluster.node(leader).freshView().groups())
                .noneMatch(view -> view.state() == ClusterView.GroupState.OK);
    }

    @Test
    void aCutBetweenTheFollowersIsARiskAlthoughTheLeaderReachesBoth() {
        assertThat(risks()).isEmpty();
        cluster.cutLink(follower, third);
        cluster.clock.sleep(SimulatedCluster.ELECTION_TIMEOUT);

        assertThat(cluster.view(leader, group).state()).isEqualTo(ClusterView.GroupState.OK);
        assertThat(risks())
                .extracting(ClusterView.StopRisk::message)
                .contains("node " + follower + " does not reach node " + third);
    }

    @Test
    void soAreAHostWithoutAPathAndAVolumeWithOneReplica() throws IOException {
        cluster.createVolume("lone", MIB, 1);
        cluster.simulated(leader).hosts.put(group, 1);
        cluster.simulated(follower).hosts.put(group, 1);

        assertThat(risks())
                .extracting(ClusterView.StopRisk::message)
                .containsExactly(
                        "a host of disk has no path to node " + third,
                        "node " + cluster.leaderOf("lone") + " has the only replica of lone");
    }
}
