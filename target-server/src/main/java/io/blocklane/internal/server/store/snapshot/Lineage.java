package io.blocklane.internal.server.store.snapshot;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * A <em>lineage</em> is the chain of epochs whose writes a volume sees, captured at one moment.
 *
 * @param generation the tree's generation at that moment, which tells whether the lineage is still current
 * @param epochs the epochs from the root down to the volume's head
 * @param layers the layer numbers of those epochs, ascending, which is also from the root down
 */
public record Lineage(long generation, List<Epoch> epochs, List<Long> layers) {
    static Lineage of(Epoch head, long generation) {
        List<Epoch> epochs = new ArrayList<>(head.ancestry().toList());
        Collections.reverse(epochs);
        return new Lineage(
                generation,
                epochs,
                epochs.stream().flatMap(epoch -> epoch.layers.stream()).toList());
    }

    public boolean includes(long layer) {
        return Collections.binarySearch(layers, layer) >= 0;
    }

    /** Returns the epoch that wrote the entry with this sequence number. Writer thread only. */
    Epoch ownerOf(long sequence) {
        int low = 0;
        for (int high = epochs.size() - 1; low < high; ) {
            int middle = (low + high + 1) >>> 1;
            if (epochs.get(middle).firstSequence <= sequence) {
                low = middle;
            } else {
                high = middle - 1;
            }
        }
        return epochs.get(low);
    }
}
