package io.blocklane.internal.server.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.VolumeChanges;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

/** Snapshots of volumes that are in different groups. */
class SnapshotCutTest extends SimulatedClusterFixture {
    @Test
    void snapshotsInTwoGroupsAreOfOneMoment() throws IOException {
        assertThat(cluster.createVolume("other", MIB, 3)).isNotEqualTo(group);
        SimulatedHost host = new SimulatedHost(cluster, "disk", "other");
        host.awaitWrites();
        // The host has a second between the snapshot of the first group and that of the second.
        cluster.once(
                state -> !state.header().cuts().isEmpty()
                        && state.header().unfinished().size() == 1,
                () -> cluster.clock.sleep(Duration.ofSeconds(1)));

        cluster.snapshot("disk@cut", "other@cut");

        host.stopAndVerify();
        assertThat(Collections.max(host.writesIn("other@cut")) - Collections.max(host.writesIn("disk@cut")))
                .isIn(-1L, 1L);
    }

    @Test
    void aSnapshotOfTwoGroupsIsDroppedWholeWhenOneOfThemIsLost() throws IOException {
        cluster.createVolume("lonely", MIB, 1);
        String holder = cluster.leaderOf("lonely");
        String admin = SimulatedCluster.othersThan(holder).get(0);
        SimulatedHost host = new SimulatedHost(cluster, "disk");
        cluster.once(state -> !state.header().cuts().isEmpty(), () -> cluster.isolate(holder));

        assertThatThrownBy(() -> cluster.node(admin)
                        .catalog()
                        .apply(new VolumeChanges.Snapshot(
                                new TreeMap<>(Map.of("disk@cut", Catalog.newWwid(), "lonely@cut", Catalog.newWwid())),
                                0)))
                .hasMessageContaining("no snapshot was taken");

        host.stopAndVerify();
        assertThat(cluster.catalog().volumes()).doesNotContainKeys("disk@cut", "lonely@cut");
    }
}
