package io.blocklane.internal.server.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Seeded clusters of random shapes, through the changes that place replicas. */
class ReplicaPlannerTest {
    static LongStream seeds() {
        return LongStream.range(0, 40);
    }

    private static CatalogState announce(CatalogState state, String node, String rack) {
        return new ClusterChanges.Announce(node, node, List.of(), rack, Set.of()).applyTo(state);
    }

    private static CatalogState withVolumes(CatalogState start, Random random) {
        Map<String, Long> free = start.cluster().activeNodes().stream()
                .collect(Collectors.toMap(node -> node, node -> random.nextLong(1L << 40)));
        CatalogState state = start;
        for (int i = 0; i < 12; i++) {
            state = new VolumeChanges.Create(
                            "v" + i, Catalog.newWwid(), 1L << 37, 512, false, null, new Placement(3, null, free, null))
                    .applyTo(state);
        }
        return state;
    }

    private static void assertSpread(ClusterMap map) {
        Function<List<String>, Long> racks = nodes ->
                nodes.stream().map(node -> map.node(node).rack()).distinct().count();
        assertThat(map.groups()).isNotEmpty().allSatisfy(group -> {
            assertThat(group.wanted()).hasSize(3).doesNotHaveDuplicates().allMatch(map::isActive);
            assertThat(racks.apply(group.wanted()))
                    .as("the racks of %s", group)
                    .isEqualTo(Math.min(3, racks.apply(map.activeNodes())));
        });
        assertThat(ReplicaPlanner.crowdedGroups(map)).isEmpty();
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void replicasSpanAsManyRacksAsThereAre(long seed) {
        Random random = new Random(seed);
        Map<String, String> nodes = IntStream.rangeClosed(1, random.nextInt(4, 8))
                .boxed()
                .collect(Collectors.toMap(i -> "n" + i, i -> "192.0.2." + i));
        CatalogState state = ClusterChanges.found("0123abcd", nodes);
        for (String node : nodes.keySet()) {
            state = announce(state, node, "r" + random.nextInt(4));
        }
        state = withVolumes(state, random);
        assertSpread(state.cluster());

        state = announce(
                new ClusterChanges.Add("new", "192.0.2.99", null).applyTo(state), "new", "r" + random.nextInt(5));
        assertSpread(state.cluster());
        state = new ClusterChanges.Drain("n1", true, Set.of()).applyTo(state);
        assertSpread(state.cluster());
        state = new ClusterChanges.Rebalance().applyTo(new ClusterChanges.Drain("n1", false, Set.of()).applyTo(state));
        assertSpread(state.cluster());
        assertThat(new ClusterChanges.Rebalance().applyTo(state)).isEqualTo(state);
    }

    @Test
    void aRebalanceGivesANodeItsShareBackAfterItsReplicasWereRebuilt() {
        Map<String, String> nodes =
                IntStream.rangeClosed(1, 5).boxed().collect(Collectors.toMap(i -> "n" + i, i -> "192.0.2." + i));
        CatalogState state = withVolumes(ClusterChanges.found("0123abcd", nodes), new Random(1));
        for (ClusterMap.Group group : state.cluster().groups()) {
            state = new ClusterChanges.Rebuild(group.number(), "n1", nodes.keySet()).applyTo(state);
        }
        assertThat(state.cluster().groupsWanting("n1")).isEmpty();

        ClusterMap map = new ClusterChanges.Rebalance().applyTo(state).cluster();

        IntSummaryStatistics shares = nodes.keySet().stream()
                .mapToInt(node -> map.groupsWanting(node).size())
                .summaryStatistics();
        assertThat(shares.getMax() - shares.getMin()).isLessThanOrEqualTo(1);
    }
}
