package io.blocklane.internal.server.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.server.catalog.ClusterChanges;
import io.blocklane.internal.server.catalog.ClusterMap;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The removal of a node that the catalog's quorum needs, because another one is down. */
class NodeRemovalTest extends SimulatedClusterFixture {
    @Test
    void theRemovedNodeVotesUntilTheOthersCanDoWithoutIt() throws IOException {
        cluster.node(leader).nodes().add("n4", SimulatedCluster.address("n4"), null);
        cluster.start("n4");
        cluster.advanceUntil("the new node", () -> cluster.catalog().cluster().isActive("n4"));
        cluster.node(leader).nodes().drain("n4", true);
        cluster.awaitWhole();
        String chief = cluster.view(leader, ClusterMap.CATALOG_GROUP).leader();
        cluster.stopAbruptly(List.of(SimulatedCluster.othersThan(chief).get(0)));
        cluster.clock.sleep(SimulatedCluster.ELECTION_TIMEOUT);
        // The leader is slow to change the voters, so the removed node is refused first.
        ModelRaft.Member member =
                cluster.raft.member(chief, ClusterMap.CATALOG_GROUP).orElseThrow();
        member.changesVotersFrom = cluster.clock.after(Duration.ofSeconds(2));

        cluster.node(chief).nodes().remove(List.of("n4"), ClusterChanges.Loss.NONE);
        cluster.stopAbruptly(List.of("n4"));

        cluster.snapshot("disk@later");
        assertThat(cluster.read("disk@later", 0, BLOCK)).isEqualTo(OLD);
    }
}
