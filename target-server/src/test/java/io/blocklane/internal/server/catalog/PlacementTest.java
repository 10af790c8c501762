package io.blocklane.internal.server.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class PlacementTest {
    private static final CatalogState FOUR_NODES = ClusterChanges.found(
            "0badcafe", Map.of("a", "192.0.2.1", "b", "192.0.2.2", "c", "192.0.2.3", "d", "192.0.2.4"));

    private static List<String> nodesFor(int replicas, Map<String, Long> freeSpace) {
        Placement.Choice choice = new Placement(replicas, null, freeSpace, null).choose(FOUR_NODES, null);
        return choice.state().cluster().group(choice.group()).orElseThrow().wanted();
    }

    @Test
    void theNodesWithMostRoomGetAVolume() {
        Map<String, Long> free = Map.of("a", 30L, "b", 10L, "c", 40L, "d", 20L);

        assertThat(nodesFor(3, free)).containsExactly("a", "c", "d");
        assertThat(nodesFor(1, free)).containsExactly("c");
    }

    @Test
    void aNodeThatIsDownComesLast() {
        assertThat(nodesFor(3, Map.of("b", 0L, "c", 0L, "d", 0L))).containsExactly("b", "c", "d");
    }

    @Test
    void tooFewNodesAreRefused() {
        assertThatThrownBy(() -> nodesFor(3, Map.of("a", 1L))).hasMessageContaining("most of them up");
        assertThatThrownBy(() -> nodesFor(5, Map.of("a", 1L, "b", 1L, "c", 1L, "d", 1L)))
                .hasMessageContaining("5 replicas need as many active nodes");
        assertThatThrownBy(() -> nodesFor(2, Map.of())).hasMessageContaining("1, 3 or 5");
    }
}
