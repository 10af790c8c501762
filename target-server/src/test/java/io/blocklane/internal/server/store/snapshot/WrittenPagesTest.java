package io.blocklane.internal.server.store.snapshot;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.BitSet;
import java.util.List;
import org.junit.jupiter.api.Test;

class WrittenPagesTest {
    private static final int BUDGET = 4096;
    private static final long TREE = 1;

    private final WrittenPages written = new WrittenPages(BUDGET);

    @Test
    void anEvictedLayerStaysUnknownWhateverIsWrittenToIt() {
        int farPage = BUDGET * Byte.SIZE * 2 / 3;
        for (long layer : List.of(1L, 2L)) {
            written.begin(TREE, layer);
            written.note(TREE, layer, farPage);
        }
        written.note(TREE, 1, 0);

        assertThat(written.of(TREE, List.of(1L, 2L))).isEmpty();
        assertThat(written.of(TREE, List.of(2L)).orElseThrow().stream()).containsExactly(farPage);
    }

    @Test
    void aLayerThatExceedsTheBudgetAloneEvictsNoOther() {
        written.begin(TREE, 1);
        written.begin(TREE, 2);
        written.note(TREE, 2, 1L << 40);

        assertThat(written.of(TREE, List.of(2L))).isEmpty();
        assertThat(written.of(TREE, List.of(1L))).contains(new BitSet());
    }
}
