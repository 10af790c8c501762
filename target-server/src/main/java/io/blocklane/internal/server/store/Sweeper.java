package io.blocklane.internal.server.store;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Brings stored pages in line with their family's tree, a few at a time, and frees the slots that nobody can see. What
 * a volume sees never changes by it. Its work is not journalled: it goes into the next checkpoint, and its slots are
 * free once that is durable. Only the writer uses it.
 */
final class Sweeper {
    // Each bounds a checkpoint, and the memory until it is written.
    private static final int PAGES_PER_CHECKPOINT = 4096;
    private static final int SLOTS_PER_CHECKPOINT = 1 << 18;
    /** Past this, whole sweeps take their place. */
    private static final int MAX_SUSPECTS = 1 << 16;

    private record Page(Family family, long index) {}

    private static final class Sweep {
        long nextPage;
        /** The last checkpoint that has some of its work. */
        long checkpoint;
    }

    private final Metadata metadata;
    private final SlotAllocator allocator;
    private final CheckpointClock clock;
    private final Map<Family, Sweep> sweeps = new LinkedHashMap<>();
    // Both by the checkpoint that they wait for, oldest first.
    /** Tidied, which the metadata does not show yet. */
    private final Map<Page, Long> tidied = new LinkedHashMap<>();
    /** Where a clone has covered a block of an epoch that lives on only for its clones. */
    private final Map<Page, Long> suspects = new LinkedHashMap<>();

    private Changes unsaved = new Changes();
    private int unsavedSlots;
    private boolean finishedUnsaved;

    Sweeper(Metadata metadata, SlotAllocator allocator, CheckpointClock clock) {
        this.metadata = metadata;
        this.allocator = allocator;
        this.clock = clock;
    }

    /** From its first page, even if a sweep is under way. */
    void start(Family family) {
        Sweep sweep = new Sweep();
        sweep.checkpoint = clock.next() - 1;
        sweeps.put(family, sweep);
    }

    /** A write frees what it replaces, so afterwards there would be no telling which covered slots are still owned. */
    void beforeChange(StoredVolume volume, long index) throws IOException {
        Sweep sweep = volume.head().layers.size() > 1 ? sweeps.get(volume.family()) : null;
        if (sweep != null && index >= sweep.nextPage) {
            tidy(volume.family(), index, index + 1);
        }
    }

    void suspect(Family family, long index) {
        Page page = new Page(family, index);
        suspects.remove(page);
        suspects.put(page, clock.next());
    }

    /** Returns whether there was anything to do. */
    boolean step() throws IOException {
        if (debt() >= 1) {
            return false;
        }
        if (suspects.size() > MAX_SUSPECTS && sweeps.isEmpty()) {
            sweepSuspects();
        }
        // Taking turns keeps a large family from holding up the space of a small one.
        for (Family family : List.copyOf(sweeps.keySet())) {
            Sweep sweep = requireNonNull(sweeps.remove(family));
            if (sweep.nextPage == StoredPage.END && clock.isDurable(sweep.checkpoint)) {
                family.swept();
                finishedUnsaved = true;
                return true;
            }
            sweeps.put(family, sweep);
            if (sweep.nextPage != StoredPage.END) {
                sweep.nextPage = tidy(family, sweep.nextPage, StoredPage.END);
                sweep.checkpoint = clock.next();
                return true;
            }
        }
        return checkSuspect();
    }

    private void sweepSuspects() {
        suspects.entrySet().removeIf(suspect -> {
            boolean stored = clock.isDurable(suspect.getValue());
            if (stored) {
                start(suspect.getKey().family());
            }
            return stored;
        });
    }

    private boolean checkSuspect() throws IOException {
        if (suspects.isEmpty() || !clock.isDurable(suspects.values().iterator().next())) {
            return false;
        }
        Page page = suspects.keySet().iterator().next();
        suspects.remove(page);
        forgetSaved();
        if (tidied.containsKey(page)) {
            suspect(page.family(), page.index());
        } else {
            tidy(page.family(), page.index(), page.index() + 1);
        }
        return true;
    }

    private void forgetSaved() {
        for (Iterator<Long> oldest = tidied.values().iterator(); oldest.hasNext() && clock.isDurable(oldest.next()); ) {
            oldest.remove();
        }
    }

    /** Tidies the first few pages of the range, and returns where to go on. */
    private long tidy(Family family, long from, long end) throws IOException {
        // Before the reading, since a checkpoint may land at any moment.
        forgetSaved();
        List<StoredPage> pages = StoredPage.batch(metadata, family, from, end);
        for (StoredPage page : pages) {
            if (!tidied.containsKey(new Page(family, page.index()))) {
                tidy(family, page);
            }
        }
        return pages.isEmpty() ? end : StoredPage.after(pages);
    }

    private void tidy(Family family, StoredPage page) throws IOException {
        if (page.layers().keySet().stream().allMatch(layer -> isSettled(family.epochOfLayer(layer), layer))) {
            return;
        }
        List<Long> garbage = new ArrayList<>();
        Map<Epoch, Layer> layers = page.byEpoch(family, garbage::add);
        family.freed(garbage.size());
        Set<Epoch> changed = new HashSet<>();
        layers.forEach((epoch, layer) -> {
            if (!epoch.inUse && dropUnseen(epoch, layers, garbage)) {
                changed.add(epoch);
            }
        });
        int before = unsaved.list().size();
        for (long number : page.layers().keySet()) {
            Epoch epoch = family.epochOfLayer(number);
            if (epoch == null || epoch.layers.get(0) != number) {
                unsaved.delete(Keys.of(Keys.MAP, family.id, page.index(), number));
                Stream.ofNullable(epoch).forEach(changed::add);
            }
        }
        changed.forEach(epoch -> unsaved.put(
                Keys.of(Keys.MAP, family.id, page.index(), epoch.layers.get(0)),
                requireNonNull(layers.get(epoch)).encode()));
        for (long slot : garbage) {
            allocator.drop(slot);
        }
        unsavedSlots += garbage.size();
        if (unsaved.list().size() > before) {
            tidied.put(new Page(family, page.index()), clock.next());
        }
    }

    private static boolean isSettled(@Nullable Epoch epoch, long layer) {
        return epoch != null && epoch.inUse && epoch.layers.get(0) == layer;
    }

    /** Turns the blocks that every branch below has covered into tombstones. Returns whether there were any. */
    private static boolean dropUnseen(Epoch fork, Map<Epoch, Layer> layers, List<Long> garbage) {
        Layer layer = requireNonNull(layers.get(fork));
        BitSet unseen = (BitSet) layer.blocks.clone();
        Map<Epoch, BitSet> covering = new HashMap<>();
        Deque<Map.Entry<Epoch, BitSet>> showing = new ArrayDeque<>(List.of(Map.entry(fork, layer.blocks)));
        while (!showing.isEmpty() && !unseen.isEmpty()) {
            Map.Entry<Epoch, BitSet> next = showing.pop();
            if (next.getKey().inUse) {
                unseen.andNot(next.getValue());
                continue;
            }
            for (Epoch child : next.getKey().children) {
                BitSet covered = layers.containsKey(child)
                        ? (BitSet) layers.get(child).present.clone()
                        : new BitSet();
                covered.and(next.getValue());
                covering.put(child, covered);
                BitSet through = (BitSet) next.getValue().clone();
                through.andNot(covered);
                showing.push(Map.entry(child, through));
            }
        }
        if (unseen.isEmpty()) {
            return false;
        }
        covering.forEach((child, covered) -> {
            covered.and(unseen);
            child.hide(fork, -covered.cardinality());
        });
        fork.blocks.addAndGet(-unseen.cardinality());
        fork.dirty = true;
        unseen.stream().forEach(entry -> {
            garbage.add(layer.slots[entry]);
            layer.set(entry, MapPage.HOLE, 0, layer.sequences[entry]);
        });
        return true;
    }

    /** At 1, a checkpoint is due. */
    double debt() {
        return Math.max(
                (double) unsaved.list().size() / PAGES_PER_CHECKPOINT, (double) unsavedSlots / SLOTS_PER_CHECKPOINT);
    }

    /** Whether it cannot go on, or finish, without one. */
    boolean needsCheckpoint() {
        if (finishedUnsaved) {
            return true;
        }
        if (sweeps.isEmpty()) {
            return false;
        }
        return sweeps.values().stream()
                .anyMatch(sweep -> sweep.nextPage == StoredPage.END && sweep.checkpoint == clock.next());
    }

    /** Before the cached pages, which are newer. */
    void save(Changes changes) {
        changes.list().addAll(unsaved.list());
        unsaved = new Changes();
        unsavedSlots = 0;
        finishedUnsaved = false;
    }
}
