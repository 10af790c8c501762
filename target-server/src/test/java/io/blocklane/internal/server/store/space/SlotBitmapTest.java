package io.blocklane.internal.server.store.space;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.BitSet;
import java.util.Random;
import org.junit.jupiter.api.Test;

class SlotBitmapTest {
    @Test
    void itAgreesWithABitSetOnEveryRange() {
        Random random = new Random(1);
        SlotBitmap bitmap = new SlotBitmap(new byte[0]);
        BitSet model = new BitSet();
        for (int step = 0; step < 20_000; step++) {
            int first = random.nextInt(AllocationGroup.SLOTS + 1);
            int end = Math.min(AllocationGroup.SLOTS, first + random.nextInt(200));
            boolean value = random.nextBoolean();
            int found = value ? model.nextSetBit(first) : model.nextClearBit(first);
            assertThat(bitmap.find(first, end, value)).isEqualTo(found < 0 ? end : Math.min(found, end));
            assertThat(bitmap.count(first, end)).isEqualTo(model.get(first, end).cardinality());
            if (step % 5 == 0) {
                BitSet kept = new BitSet();
                kept.set(first, (first + end) / 2);
                assertThat(bitmap.clearExcept(first, end, new SlotBitmap(kept.toByteArray())))
                        .isEqualTo(model.get((first + end) / 2, end).cardinality());
                model.clear((first + end) / 2, end);
            } else {
                bitmap.set(first, end, value);
                model.set(first, end, value);
            }
            assertThat(bitmap.encode()).isEqualTo(model.toByteArray());
        }
    }
}
