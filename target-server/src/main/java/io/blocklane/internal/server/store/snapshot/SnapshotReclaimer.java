package io.blocklane.internal.server.store.snapshot;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.store.device.BlockingJobs;
import io.blocklane.internal.server.store.metadata.CheckpointClock;
import io.blocklane.internal.server.store.metadata.Keys;
import io.blocklane.internal.server.store.metadata.Metadata;
import io.blocklane.internal.server.store.metadata.MetadataBatch;
import io.blocklane.internal.server.store.space.SlotAllocator;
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
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Reclaims the space of deleted snapshots and volumes in the background. Writer thread only.
 *
 * <p>After a {@link SnapshotTree} has released an epoch, a <em>reclaim pass</em> visits the tree's stored pages, a few
 * per {@link #step}. It deletes the layers of removed epochs, folds the layers of a merged epoch into its first layer,
 * and gives the slots that no volume or snapshot can see to {@link SlotAllocator#drop}. A pass is first
 * <em>scanning</em>, then <em>waiting</em> for the checkpoint with its last changes to be durable, and then ends.
 *
 * <p>Reclaiming never changes what a volume sees. The work is not journalled: it goes into the next checkpoint, and the
 * slots become free once that checkpoint is durable. A crash only causes work to be repeated.
 */
public final class SnapshotReclaimer {
    // These limits bound the size of a checkpoint, and the memory that is held until it is written.
    private static final int EDITS_PER_CHECKPOINT = 4096;
    private static final int SLOTS_PER_CHECKPOINT = 1 << 18;
    /** Beyond this many pages to recheck, full passes over their trees replace the page-by-page checks. */
    private static final int MAX_RECHECKS = 1 << 16;

    /** How many batches of pages a pass reads ahead at a time. */
    private static final int BATCHES_PER_PREFETCH = 8;

    private record Page(SnapshotTree tree, long index) {}

    private static final class Pass {
        long nextPage;
        /** The last checkpoint that contains work of this pass. */
        long checkpoint;

        /** The pages before this one are in RocksDB's cache, so the writer can read them without waiting. */
        long prefetchedEnd;
    }

    private final Metadata metadata;
    private final SlotAllocator allocator;
    private final CheckpointClock clock;
    private final BlockingJobs jobs;
    private final Map<SnapshotTree, Pass> passes = new LinkedHashMap<>();
    /**
     * Pages that were rewritten, but whose new form the metadata may not have yet. They must not be reclaimed twice.
     * Each maps to the checkpoint that it waits for, oldest first.
     */
    private final Map<Page, Long> rewritten = new LinkedHashMap<>();
    /**
     * Pages in which a volume has overwritten a block of an unused epoch that has several children. That block may now
     * be garbage. Each page maps to the checkpoint that it waits for, oldest first.
     */
    private final Map<Page, Long> toRecheck = new LinkedHashMap<>();

    private MetadataBatch unsaved = new MetadataBatch();
    private int unsavedSlots;
    private boolean passEndNeedsSaving;
    private boolean prefetching;
    private @Nullable Page prefetchedRecheck;

    public SnapshotReclaimer(Metadata metadata, SlotAllocator allocator, CheckpointClock clock, BlockingJobs jobs) {
        this.jobs = jobs;
        this.metadata = metadata;
        this.allocator = allocator;
        this.clock = clock;
    }

    /** Starts a reclaim pass at the tree's first page. A pass that is already under way starts over. */
    void start(SnapshotTree tree) {
        Pass pass = new Pass();
        // The pass has done no work yet, so it need not wait for a later checkpoint than the last one that began.
        pass.checkpoint = clock.next() - 1;
        passes.put(tree, pass);
    }

    /**
     * Reclaims a page ahead of the pass, if a volume whose head is a merged epoch is about to change it. The write
     * frees the slot that it replaces. If an older layer still listed that slot, the pass would later free it a second
     * time.
     */
    public void beforeChange(StoredVolume volume, long index) throws IOException {
        Pass pass = hasMergedHead(volume) ? passes.get(volume.tree()) : null;
        if (pass != null && index >= pass.nextPage) {
            reclaimRange(volume.tree(), index, index + 1);
        }
    }

    /**
     * Whether the volume's epoch still has the layers of an epoch that was merged into it. If so, {@link #beforeChange}
     * may have to read the metadata. Safe for any thread.
     */
    public static boolean hasMergedHead(StoredVolume volume) {
        return volume.head().layers.size() > 1;
    }

    /** Brings what {@link #beforeChange} may read into RocksDB's cache. Safe for any thread. */
    public void prefetchForChange(StoredVolume volume, long index) {
        if (hasMergedHead(volume)) {
            prefetch(volume.tree(), index, index + 1);
        }
    }

    /** Reads the first stored pages of the range, and returns the page index at which it stopped. */
    private long prefetch(SnapshotTree tree, long from, long end) {
        try {
            long next = from;
            for (int i = 0; i < BATCHES_PER_PREFETCH && next < end; i++) {
                List<StoredPage> pages = StoredPage.batch(metadata, tree, next, end);
                next = pages.isEmpty() ? end : StoredPage.after(pages);
            }
            return next;
        } catch (IOException e) {
            // The writer meets the same error when it reads the pages, and deals with it.
            return end;
        }
    }

    private void prefetchInBackground(SnapshotTree tree, long from, long end, LongConsumer then) {
        AtomicLong reached = new AtomicLong();
        prefetching = true;
        jobs.read(() -> reached.set(prefetch(tree, from, end)), () -> {
            prefetching = false;
            then.accept(reached.get());
        });
    }

    /**
     * A write has hidden a block that the volume shared with an earlier epoch. The slot stays with that epoch. If only
     * its children keep the epoch alive, the last of them may just have hidden the block, so the page is checked later.
     */
    public void noteHiddenBlock(StoredVolume volume, long pageIndex, long sequenceOfBlock) {
        Epoch owner = volume.lineage().ownerOf(sequenceOfBlock);
        volume.head().hide(owner, 1);
        if (!owner.inUse) {
            recheckLater(volume.tree(), pageIndex);
        }
    }

    private void recheckLater(SnapshotTree tree, long index) {
        Page page = new Page(tree, index);
        toRecheck.remove(page);
        toRecheck.put(page, clock.next());
    }

    /** Does a bounded amount of reclaiming, and returns whether there was anything to do. */
    public boolean step() throws IOException {
        if (prefetching || debt() >= 1) {
            return false;
        }
        if (toRecheck.size() > MAX_RECHECKS && passes.isEmpty()) {
            replaceRechecksWithPasses();
        }
        // Serve the trees round-robin, so that a large tree does not delay the space of a small one. Removing a pass
        // and putting it back moves it to the end of the line.
        for (SnapshotTree tree : List.copyOf(passes.keySet())) {
            Pass pass = requireNonNull(passes.remove(tree));
            if (pass.nextPage == StoredPage.END && clock.isDurable(pass.checkpoint)) {
                // The pass is over, so it is not put back.
                tree.finishReclaim();
                passEndNeedsSaving = true;
                return true;
            }
            passes.put(tree, pass);
            if (pass.nextPage < pass.prefetchedEnd) {
                pass.nextPage = reclaimRange(tree, pass.nextPage, pass.prefetchedEnd);
                pass.checkpoint = clock.next();
                return true;
            }
            if (pass.nextPage != StoredPage.END) {
                prefetchInBackground(tree, pass.nextPage, StoredPage.END, end -> pass.prefetchedEnd = end);
                return false;
            }
        }
        return recheckOnePage();
    }

    private void replaceRechecksWithPasses() {
        toRecheck.entrySet().removeIf(page -> {
            boolean stored = clock.isDurable(page.getValue());
            if (stored) {
                start(page.getKey().tree());
            }
            return stored;
        });
    }

    private boolean recheckOnePage() throws IOException {
        if (toRecheck.isEmpty()
                || !clock.isDurable(toRecheck.values().iterator().next())) {
            return false;
        }
        Page page = toRecheck.keySet().iterator().next();
        if (!page.equals(prefetchedRecheck)) {
            prefetchInBackground(page.tree(), page.index(), page.index() + 1, end -> prefetchedRecheck = page);
            return false;
        }
        prefetchedRecheck = null;
        toRecheck.remove(page);
        forgetSaved();
        if (rewritten.containsKey(page)) {
            recheckLater(page.tree(), page.index());
        } else {
            reclaimRange(page.tree(), page.index(), page.index() + 1);
        }
        return true;
    }

    private void forgetSaved() {
        for (Iterator<Long> first = rewritten.values().iterator(); first.hasNext() && clock.isDurable(first.next()); ) {
            first.remove();
        }
    }

    /**
     * Reclaims the first few stored pages of the range, except those that are rewritten already. Returns the page index
     * to continue from.
     */
    private long reclaimRange(SnapshotTree tree, long from, long end) throws IOException {
        // Do this before reading the pages. A checkpoint may become durable at any moment, and a page that was read
        // before then would be stale but no longer listed as rewritten.
        forgetSaved();
        List<StoredPage> pages = StoredPage.batch(metadata, tree, from, end);
        for (StoredPage page : pages) {
            if (!rewritten.containsKey(new Page(tree, page.index()))) {
                reclaimPage(tree, page);
            }
        }
        return pages.isEmpty() ? end : StoredPage.after(pages);
    }

    private void reclaimPage(SnapshotTree tree, StoredPage page) throws IOException {
        if (page.layers().keySet().stream().allMatch(layer -> needsNoReclaim(tree.epochOfLayer(layer), layer))) {
            return;
        }
        List<Long> garbage = new ArrayList<>();
        Map<Epoch, Layer> layers = page.byEpoch(tree, garbage::add);
        // The blocks that dropUnseen adds below were never counted as awaiting reclaim, so they are left out here.
        tree.noteReclaimed(garbage.size());
        Set<Epoch> changed = new HashSet<>();
        layers.forEach((epoch, layer) -> {
            if (!epoch.inUse && dropUnseen(epoch, layers, garbage)) {
                changed.add(epoch);
            }
        });
        int before = unsaved.size();
        for (long number : page.layers().keySet()) {
            Epoch epoch = tree.epochOfLayer(number);
            if (epoch == null || epoch.layers.get(0) != number) {
                unsaved.delete(Keys.of(Keys.MAP, tree.id, page.index(), number));
                if (epoch != null) {
                    changed.add(epoch);
                }
            }
        }
        changed.forEach(epoch -> unsaved.put(
                tree.keyToStore(page.index(), epoch.layers.get(0)),
                requireNonNull(layers.get(epoch)).encode()));
        for (long slot : garbage) {
            allocator.drop(slot);
        }
        unsavedSlots += garbage.size();
        if (unsaved.size() > before) {
            rewritten.put(new Page(tree, page.index()), clock.next());
        }
    }

    private static boolean needsNoReclaim(@Nullable Epoch epoch, long layer) {
        return epoch != null && epoch.inUse && epoch.layers.get(0) == layer;
    }

    /**
     * Finds the blocks of {@code fork} that all its branches hide, replaces them with tombstones, and returns whether
     * there were any. A fork is an unused epoch that stays because clones or rollbacks gave it several children.
     */
    private static boolean dropUnseen(Epoch fork, Map<Epoch, Layer> layers, List<Long> garbage) {
        Layer layer = requireNonNull(layers.get(fork));
        BitSet unseen = (BitSet) layer.withData.clone();
        Map<Epoch, BitSet> hiddenByChild = new HashMap<>();
        Deque<Map.Entry<Epoch, BitSet>> toVisit = new ArrayDeque<>(List.of(Map.entry(fork, layer.withData)));
        while (!toVisit.isEmpty() && !unseen.isEmpty()) {
            Map.Entry<Epoch, BitSet> next = toVisit.pop();
            if (next.getKey().inUse) {
                unseen.andNot(next.getValue());
                continue;
            }
            for (Epoch child : next.getKey().children) {
                BitSet hidden = layers.containsKey(child)
                        ? (BitSet) layers.get(child).present.clone()
                        : new BitSet();
                hidden.and(next.getValue());
                hiddenByChild.put(child, hidden);
                BitSet through = (BitSet) next.getValue().clone();
                through.andNot(hidden);
                toVisit.push(Map.entry(child, through));
            }
        }
        if (unseen.isEmpty()) {
            return false;
        }
        hiddenByChild.forEach((child, hidden) -> {
            hidden.and(unseen);
            child.hide(fork, -hidden.cardinality());
        });
        fork.blocks.addAndGet(-unseen.cardinality());
        fork.dirty = true;
        unseen.stream().forEach(entry -> {
            garbage.add(layer.slots[entry]);
            layer.set(entry, Layer.HOLE, 0, layer.sequences[entry]);
        });
        return true;
    }

    /** The unsaved work as a fraction of the limit for one checkpoint. At 1, a checkpoint is due. */
    public double debt() {
        return Math.max((double) unsaved.size() / EDITS_PER_CHECKPOINT, (double) unsavedSlots / SLOTS_PER_CHECKPOINT);
    }

    /** Whether a pass needs a checkpoint in order to finish, or to record that it has finished. */
    public boolean needsCheckpoint() {
        if (passEndNeedsSaving) {
            return true;
        }
        if (passes.isEmpty()) {
            return false;
        }
        return passes.values().stream()
                .anyMatch(pass -> pass.nextPage == StoredPage.END && pass.checkpoint == clock.next());
    }

    /**
     * Adds the unsaved work to a checkpoint. It must be written before the block map's deltas, which are newer.
     */
    public void save(MetadataBatch changes) {
        changes.addAll(unsaved);
        unsaved = new MetadataBatch();
        unsavedSlots = 0;
        passEndNeedsSaving = false;
    }
}
