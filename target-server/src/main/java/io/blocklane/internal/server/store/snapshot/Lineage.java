package io.blocklane.internal.server.store.snapshot;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * The epochs whose writes a volume sees, as they were at one moment.
 *
 * @param epochs from the root down to the volume's own
 * @param layers theirs, ascending, which is also from the root down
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

    /** The epoch that wrote an entry. For the writer only. */
    Epoch ownerOf(long sequence) {
        int low = 0;
        for (int high = epochs.size() - 1; low < high; ) {
            int middle = (low + high + 1) >>> 1;
            if (epochs.get(middle).birth <= sequence) {
                low = middle;
            } else {
                high = middle - 1;
            }
        }
        return epochs.get(low);
    }
}
