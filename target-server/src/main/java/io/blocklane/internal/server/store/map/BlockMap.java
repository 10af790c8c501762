package io.blocklane.internal.server.store.map;

import io.blocklane.internal.server.common.Invariant;
import io.blocklane.internal.server.common.ThreadOwner;
import io.blocklane.internal.server.store.metadata.CheckpointClock;
import io.blocklane.internal.server.store.metadata.Keys;
import io.blocklane.internal.server.store.metadata.Metadata;
import io.blocklane.internal.server.store.metadata.MetadataBatch;
import io.blocklane.internal.server.store.snapshot.Layer;
import io.blocklane.internal.server.store.snapshot.Lineage;
import io.blocklane.internal.server.store.snapshot.SnapshotReclaimer;
import io.blocklane.internal.server.store.snapshot.SnapshotTree;
import io.blocklane.internal.server.store.snapshot.StoredPage;
import io.blocklane.internal.server.store.snapshot.StoredVolume;
import io.blocklane.internal.server.store.space.SlotAllocator;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Maps each block of each volume to its slot. Any thread may look up a block; only the writer thread changes the map. A
 * changed page stays pinned in the {@link MapCache} until a checkpoint has stored it.
 */
public final class BlockMap {
    /** Keeps a checkpoint within about 32 MiB. */
    private static final int MAX_DIRTY_PAGES = 16_384;

    /** A lookup by key costs about as much as passing over this many keys in a scan. */
    private static final int KEYS_PER_LOOKUP = 8;

    private final Metadata metadata;
    private final SlotAllocator allocator;
    private final SnapshotReclaimer reclaimer;
    private final CheckpointClock clock;
    private final ThreadOwner owner;
    private final MapCache cache;
    private final List<MapPage> dirty = new ArrayList<>();
    private final int dirtyLimit;

    public BlockMap(
            Metadata metadata,
            SlotAllocator allocator,
            SnapshotReclaimer reclaimer,
            CheckpointClock clock,
            ThreadOwner owner,
            long cacheBytes) {
        this.owner = owner;
        this.reclaimer = reclaimer;
        this.metadata = metadata;
        this.allocator = allocator;
        this.clock = clock;
        int capacity = Math.toIntExact(Math.max(4, cacheBytes / MapPage.HEAP_BYTES));
        cache = new MapCache(capacity, clock, this::read);
        dirtyLimit = Math.min(capacity / 4, MAX_DIRTY_PAGES);
    }

    @Nullable
    MapPage cachedPage(StoredVolume volume, long index) {
        return cache.peek(volume, index);
    }

    public MapPage page(StoredVolume volume, long index) throws IOException {
        return cache.get(volume, index);
    }

    /**
     * Loads a page by merging the layers of the volume's lineage. One seek finds the page's layers for every epoch. A
     * child's layer number is higher than its parent's, so the newest entry wins.
     */
    private MapPage read(StoredVolume volume, long index) throws IOException {
        MapPage page = new MapPage(volume, index);
        SnapshotTree tree = volume.tree();
        Lineage lineage = volume.lineage();
        if (lineage.layers().size() == 1 || lineage.layers().size() * KEYS_PER_LOOKUP < tree.layerCount()) {
            lookUp(tree, index, lineage.layers()).forEach(value -> Layer.forEach(value, page::set));
            return page;
        }
        metadata.scan(Keys.of(Keys.MAP, tree.id(), index), Keys.of(Keys.MAP, tree.id(), index + 1), (key, value) -> {
            if (lineage.includes(StoredPage.layerIn(key))) {
                Layer.forEach(value, page::set);
            }
            return true;
        });
        return page;
    }

    /**
     * Fetches the layers by key, so that one of many clones need not scan the other clones' layers. It reads from the
     * newest layer down, the direction in which the reclaimer moves entries, so no entry is missed.
     */
    private Deque<byte[]> lookUp(SnapshotTree tree, long index, List<Long> layers) throws IOException {
        Deque<byte[]> values = new ArrayDeque<>();
        for (int i = layers.size() - 1; i >= 0; i--) {
            byte[] value = metadata.get(Keys.of(Keys.MAP, tree.id(), index, layers.get(i)));
            if (value != null) {
                values.push(value);
            }
        }
        return values;
    }

    /**
     * Returns the index of the first page in the range that a checkpoint has stored, or {@code end} if there is none.
     */
    public long nextStoredPage(StoredVolume volume, long from, long end) throws IOException {
        long[] found = {end};
        long tree = volume.tree().id();
        metadata.scan(Keys.of(Keys.MAP, tree, from), Keys.of(Keys.MAP, tree, end), (key, value) -> {
            found[0] = StoredPage.indexIn(key);
            return false;
        });
        return found[0];
    }

    /** Loads the pages that a change will touch, so that a damaged page fails only that change and not the store. */
    public void preload(StoredVolume volume, long block, int count) throws IOException {
        for (long index = MapPage.indexOf(block); index <= MapPage.indexOf(block + count - 1); index++) {
            page(volume, index);
        }
    }

    /** Points a block at a slot that has been written. */
    public void assign(StoredVolume volume, long block, long slot, int checksum, long sequence) throws IOException {
        allocator.own(slot);
        set(volume, block, slot, checksum, sequence);
    }

    /** As {@link #preload}, for a discard. */
    public void preloadWritten(StoredVolume volume, long block, int count) throws IOException {
        for (long index : writtenPages(volume, block, block + count)) {
            page(volume, index);
        }
    }

    /**
     * Returns the range's pages that are cached or stored, so that discarding an empty volume costs next to nothing.
     */
    Set<Long> writtenPages(StoredVolume volume, long firstBlock, long endBlock) throws IOException {
        long first = MapPage.indexOf(firstBlock);
        long end = MapPage.indexOf(endBlock - 1) + 1;
        // Check the cache before the metadata. A page is evicted only once it is stored, so this order misses none.
        Set<Long> pages = LongStream.range(first, end)
                .filter(index -> cachedPage(volume, index) != null)
                .boxed()
                .collect(Collectors.toCollection(TreeSet::new));
        if (pages.size() < end - first) {
            for (long index = first; index < end && (index = nextStoredPage(volume, index, end)) < end; index++) {
                pages.add(index);
            }
        }
        return pages;
    }

    /** Turns the blocks from {@code first} up to {@code end} into holes. */
    public void discard(StoredVolume volume, long first, long end, long sequence) throws IOException {
        for (long index : writtenPages(volume, first, end)) {
            MapPage page = page(volume, index);
            long pageEnd = Math.min(end, (index + 1) * Layer.ENTRIES);
            for (long block = Math.max(first, index * Layer.ENTRIES); block < pageEnd; block++) {
                if (page.slot(MapPage.entryOf(block)) != Layer.HOLE) {
                    set(volume, block, Layer.HOLE, 0, sequence);
                }
            }
        }
    }

    private void set(StoredVolume volume, long block, long slot, int checksum, long sequence) throws IOException {
        owner.check();
        Invariant.check(!volume.isSnapshot(), "a snapshot never changes");
        MapPage page = dirtyPage(volume, MapPage.indexOf(block));
        int entry = MapPage.entryOf(block);
        long replaced = page.slot(entry);
        if (isOwnBlock(page, entry)) {
            if (slot == Layer.HOLE) {
                allocator.discard(replaced, sequence);
            } else {
                allocator.retire(replaced, sequence);
            }
            volume.countOwnBlocks(-1);
        } else if (replaced != Layer.HOLE) {
            reclaimer.noteHiddenBlock(volume, page.index, page.sequence(entry));
        }
        if (slot != Layer.HOLE) {
            volume.countOwnBlocks(1);
        }
        page.set(entry, slot, checksum, sequence);
    }

    private static boolean isOwnBlock(MapPage page, int entry) {
        return page.slot(entry) != Layer.HOLE && page.volume.ownsChange(page.sequence(entry));
    }

    /** How many of the blocks would take more space if they were written. */
    public int countUnowned(StoredVolume volume, long first, int count) throws IOException {
        int unowned = 0;
        for (long block = first; block < first + count; block++) {
            unowned += isOwnBlock(page(volume, MapPage.indexOf(block)), MapPage.entryOf(block)) ? 0 : 1;
        }
        return unowned;
    }

    private MapPage dirtyPage(StoredVolume volume, long index) throws IOException {
        while (true) {
            MapPage page = page(volume, index);
            if (page.isPinnedFor(clock.next())) {
                return page;
            }
            if (page.pinFor(clock.next())) {
                reclaimer.beforeChange(volume, index);
                volume.markEpochDirty();
                dirty.add(page);
                return page;
            }
        }
    }

    public MapCache cache() {
        return cache;
    }

    /** The number of dirty pages as a fraction of their limit. At 1, a checkpoint is due. */
    public double dirtiness() {
        return (double) dirty.size() / dirtyLimit;
    }

    public void save(MetadataBatch changes) {
        for (MapPage page : dirty) {
            changes.put(page.volume.keyOfOwnLayer(page.index), page.encodeSince(page.volume.firstOwnSequence()));
        }
        dirty.clear();
    }
}
