package io.blocklane.internal.server.cluster.membership;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blocklane.internal.server.catalog.CatalogChange;
import io.blocklane.internal.server.catalog.CatalogRecords;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.ClusterChanges;
import io.blocklane.internal.server.volume.Records;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

class FeatureLevelTest {
    private static final CatalogState FOUNDED =
            ClusterChanges.found("0123abcd", Map.of("a", "192.0.2.1", "b", "192.0.2.2", "c", "192.0.2.3"));
    private static final Map<String, Integer> UPGRADED = Map.of("a", 2, "b", 2, "c", 2);

    private static CatalogChange raise() {
        return new FeatureLevel(FOUNDED, UPGRADED).raise().orElseThrow();
    }

    @Test
    void itRisesOnlyOnceEveryNodeSupportsIt() {
        assertThat(new FeatureLevel(FOUNDED, Map.of("a", 2, "b", 2, "c", 1)).raise())
                .isEmpty();
        assertThat(new FeatureLevel(FOUNDED, Map.of("a", 2, "b", 2)).raise()).isEmpty();
        assertThat(raise().applyTo(FOUNDED).cluster().level()).isEqualTo(2);
    }

    @Test
    void aNodeThatWasAddedMeanwhileHoldsItBack() {
        CatalogState grown = new ClusterChanges.Add("d", "192.0.2.4", null).applyTo(FOUNDED);
        assertThat(raise().applyTo(grown)).isEqualTo(grown);
    }

    @Test
    void itNeverFalls() {
        CatalogState state = raise().applyTo(FOUNDED);
        for (CatalogChange change : List.of(
                new ClusterChanges.RaiseLevel(Map.of("a", 1)),
                new ClusterChanges.Add("d", "192.0.2.4", null),
                new ClusterChanges.Remove(List.of("a"), ClusterChanges.Loss.NODES, Set.of()))) {
            state = change.applyTo(state);
            assertThat(state.cluster().level()).isEqualTo(2);
        }
    }

    @Test
    void itIsStoredOnlyOnceItHasRisen() throws IOException {
        assertThat(CatalogRecords.edits(CatalogState.EMPTY, FOUNDED))
                .singleElement()
                .satisfies(edit -> assertThat(((Records.Put) edit).value()).endsWith("\"removed\":[]}}"));
        List<Records.Edit> raised = CatalogRecords.edits(FOUNDED, raise().applyTo(FOUNDED));
        assertThat(CatalogRecords.apply(CatalogState.EMPTY, raised).cluster().level())
                .isEqualTo(2);
    }

    @Test
    void aCommandThatNeedsMoreNamesTheNodesToUpgrade() {
        Map<String, Integer> mixed = Map.of("a", 2, "b", 1);
        assertThatThrownBy(() -> new FeatureLevel(FOUNDED, mixed).require(Feature.REPLICA_DIGESTS))
                .hasMessageContaining("needs feature level 2")
                .hasMessageContaining("upgrade and start b, c (which is down),");
        new FeatureLevel(raise().applyTo(FOUNDED), Map.of()).require(Feature.REPLICA_DIGESTS);
    }

    @Test
    void anOldNodeIsRefusedOnlyAboveItsLevel() {
        assertThat(FeatureLevel.refusal(FOUNDED.cluster(), "d", 1)).isEmpty();
        assertThat(FeatureLevel.refusal(raise().applyTo(FOUNDED).cluster(), "d", 1))
                .hasValue("node d supports feature level 1, and the cluster is at level 2: upgrade that node");
    }
}
