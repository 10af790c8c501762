package io.blocklane.internal.server.store.snapshot;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.store.metadata.Metadata;
import java.io.IOException;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.LongConsumer;

/** Recounts the stored pages of one snapshot tree, and compares the result with the counters of its epochs. */
public final class TreeAudit {
    private TreeAudit() {}

    /** @param claim gets every slot that the tree's pages point to */
    public static void run(Metadata metadata, SnapshotTree tree, LongConsumer claim, Consumer<String> problems)
            throws IOException {
        Map<Epoch, Epoch> recounted = new HashMap<>();
        tree.epochs().forEach(epoch -> recounted.put(epoch, new Epoch(epoch.id, epoch.firstSequence, epoch.layers)));
        AtomicLong garbage = new AtomicLong();
        StoredPage.forEach(metadata, tree, page -> {
            Map<Epoch, Layer> layers = page.byEpoch(tree, slot -> {
                garbage.incrementAndGet();
                claim.accept(slot);
            });
            layers.forEach((epoch, layer) -> {
                layer.withData.stream().forEach(entry -> claim.accept(layer.slots[entry]));
                recount(epoch, layers, requireNonNull(recounted.get(epoch)));
            });
        });
        recounted.forEach((epoch, found) -> {
            if (epoch.blocks.get() != found.blocks.get()
                    || epoch.ancestry().anyMatch(ancestor -> epoch.hiddenOf(ancestor) != found.hiddenOf(ancestor))) {
                problems.accept(
                        "epoch " + epoch.id + " of snapshot tree " + tree.id() + " has other blocks than it counts");
            }
            if (!epoch.inUse && epoch.children.size() < 2) {
                problems.accept("epoch " + epoch.id + " of snapshot tree " + tree.id() + " is kept for nothing");
            }
        });
        if (garbage.get() != tree.garbage()) {
            problems.accept("snapshot tree " + tree.id() + " has " + garbage + " blocks to reclaim, and counts "
                    + tree.garbage());
        }
    }

    static void recount(Epoch epoch, Map<Epoch, Layer> layers, Epoch into) {
        Layer own = requireNonNull(layers.get(epoch));
        into.blocks.addAndGet(own.withData.cardinality());
        BitSet unmatched = (BitSet) own.present.clone();
        for (Epoch ancestor = epoch.parent; ancestor != null && !unmatched.isEmpty(); ancestor = ancestor.parent) {
            Layer layer = layers.get(ancestor);
            if (layer != null) {
                into.hide(
                        ancestor, unmatched.stream().filter(layer.withData::get).count());
                unmatched.andNot(layer.present);
            }
        }
    }
}
