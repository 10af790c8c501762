package io.blocklane.internal.server.store.map;

import io.blocklane.internal.server.common.Invariant;
import io.blocklane.internal.server.common.ThreadOwner;
import io.blocklane.internal.server.store.metadata.Checkpoint;
import io.blocklane.internal.server.store.metadata.CheckpointClock;
import io.blocklane.internal.server.store.metadata.Keys;
import io.blocklane.internal.server.store.metadata.Metadata;
import io.blocklane.internal.server.store.snapshot.Layer;
import io.blocklane.internal.server.store.snapshot.Lineage;
import io.blocklane.internal.server.store.snapshot.SnapshotReclaimer;
import io.blocklane.internal.server.store.snapshot.SnapshotTree;
import io.blocklane.internal.server.store.snapshot.StoredPage;
import io.blocklane.internal.server.store.snapshot.StoredVolume;
import io.blocklane.internal.server.store.space.AllocationGroup;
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
    /**
     * Bounds the pages that recovery has to load. A lower limit would mean more checkpoints, and each of them rewrites
     * the bitmap of every allocation group that has changed.
     */
    private static final int MAX_DIRTY_PAGES = 1 << 18;

    /** A lookup by key costs about as much as passing over this many keys in a scan. */
    private static final int KEYS_PER_LOOKUP = 8;

    /** The checksum of each block of a run. */
    public interface Checksums {
        long checksum(int block);
    }

    private final Metadata metadata;
    private final SlotAllocator allocator;
    private final SnapshotReclaimer reclaimer;
    private final CheckpointClock clock;
    private final ThreadOwner owner;
    private final MapCache cache;
    private volatile int dirtyLimit;
    private List<MapPage> dirty = new ArrayList<>();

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
        cache = new MapCache(pagesIn(cacheBytes), clock, this::read);
        dirtyLimit = dirtyLimitOf(cacheBytes);
    }

    private static int pagesIn(long cacheBytes) {
        return Math.toIntExact(Math.max(4, cacheBytes / MapPage.HEAP_BYTES));
    }

    /** Two checkpoints can pin three times the limit each before writes stall, and all of that has to fit in the cache. */
    private static int dirtyLimitOf(long cacheBytes) {
        return Math.max(1, Math.min(pagesIn(cacheBytes) / 8, MAX_DIRTY_PAGES));
    }

    /** Gives up part of the cache. One thread at a time may call this. */
    public void shrinkCache(long cacheBytes) {
        int limit = Math.min(dirtyLimit, dirtyLimitOf(cacheBytes));
        dirtyLimit = limit;
        cache.shrinkTo(pagesIn(cacheBytes));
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
            lookUp(tree, index, lineage.layers()).forEach(page::load);
            return page;
        }
        metadata.scan(Keys.of(Keys.MAP, tree.id(), index), Keys.of(Keys.MAP, tree.id(), index + 1), (key, value) -> {
            if (lineage.includes(StoredPage.layerIn(key))) {
                page.load(value);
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

    /** Whether the writer thread can change these blocks without waiting for the metadata. Safe for any thread. */
    public boolean isReadyToChange(StoredVolume volume, long firstBlock, int count) {
        for (long block = firstBlock, end = firstBlock + count; block < end; ) {
            MapPage page = cachedPage(volume, MapPage.indexOf(block));
            if (page == null || (SnapshotReclaimer.hasMergedHead(volume) && !page.isDirtyFor(clock.next()))) {
                return false;
            }
            for (long pageEnd = Math.min(end, (page.index + 1) * Layer.ENTRIES); block < pageEnd; block++) {
                if (!allocator.isCached(page.slot(MapPage.entryOf(block)))) {
                    return false;
                }
            }
        }
        return true;
    }

    /**
     * Reads what the writer thread will need in order to change these blocks. Safe for any thread.
     *
     * @param onlyWritten whether to skip the pages that have never been written, as a discard does
     */
    public void prefetch(StoredVolume volume, long firstBlock, int count, boolean onlyWritten) throws IOException {
        long endBlock = firstBlock + count;
        for (long index : onlyWritten ? writtenPages(volume, firstBlock, endBlock) : allPages(firstBlock, endBlock)) {
            MapPage page = page(volume, index);
            reclaimer.prefetchForChange(volume, index);
            int lastGroup = -1;
            long pageEnd = Math.min(endBlock, (index + 1) * Layer.ENTRIES);
            for (long block = Math.max(firstBlock, index * Layer.ENTRIES); block < pageEnd; block++) {
                long slot = page.slot(MapPage.entryOf(block));
                if (AllocationGroup.of(slot) != lastGroup) {
                    lastGroup = AllocationGroup.of(slot);
                    allocator.prefetch(slot);
                }
            }
        }
    }

    private static List<Long> allPages(long firstBlock, long endBlock) {
        return LongStream.rangeClosed(MapPage.indexOf(firstBlock), MapPage.indexOf(endBlock - 1))
                .boxed()
                .toList();
    }

    /** Points a run of blocks at a run of slots that has been written. */
    public void assign(
            StoredVolume volume, long firstBlock, long firstSlot, int count, Checksums checksums, long sequence)
            throws IOException {
        allocator.own(firstSlot, count);
        for (int done = 0; done < count; ) {
            MapPage page = dirtyPage(volume, MapPage.indexOf(firstBlock + done));
            int first = MapPage.entryOf(firstBlock + done);
            int end = Math.min(Layer.ENTRIES, first + count - done);
            volume.countOwnBlocks(end - first - vacate(page, first, end, sequence));
            for (int entry = first; entry < end; entry++, done++) {
                page.change(entry, firstSlot + done, checksums.checksum(done), sequence);
            }
        }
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

    /** Turns the blocks from {@code firstBlock} up to {@code endBlock} into holes. */
    public void discard(StoredVolume volume, long firstBlock, long endBlock, long sequence) throws IOException {
        for (long index : writtenPages(volume, firstBlock, endBlock)) {
            long start = index * Layer.ENTRIES;
            int first = (int) Math.max(0, firstBlock - start);
            int end = (int) Math.min(Layer.ENTRIES, endBlock - start);
            if (page(volume, index).hasBlockIn(first, end)) {
                discard(dirtyPage(volume, index), first, end, sequence);
            }
        }
    }

    private void discard(MapPage page, int first, int end, long sequence) throws IOException {
        int retired = vacate(page, first, end, sequence);
        page.volume.countOwnBlocks(-retired);
        if (retired > 0) {
            allocator.noteShrunk();
        }
        for (int entry = first; entry < end; entry++) {
            if (page.slot(entry) != Layer.HOLE) {
                page.change(entry, Layer.HOLE, 0, sequence);
            }
        }
    }

    /**
     * Accounts for the blocks that a change is about to replace. The slots of the volume's own blocks are retired, and
     * their number is returned. Blocks that it shares with a snapshot are only hidden.
     */
    private int vacate(MapPage page, int first, int end, long sequence) throws IOException {
        int retired = 0;
        for (int entry = first, count; entry < end; entry += count) {
            long slot = page.slot(entry);
            count = 1;
            if (isOwnBlock(page, entry)) {
                while (entry + count < end
                        && page.slot(entry + count) == slot + count
                        && isOwnBlock(page, entry + count)) {
                    count++;
                }
                allocator.retire(slot, count, sequence);
                retired += count;
            } else if (slot != Layer.HOLE) {
                reclaimer.noteHiddenBlock(page.volume, page.index, page.sequence(entry));
            }
        }
        return retired;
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
        owner.check();
        Invariant.check(!volume.isSnapshot(), "a snapshot never changes");
        while (true) {
            MapPage page = page(volume, index);
            if (page.isDirtyFor(clock.next())) {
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

    /** Makes the next checkpoint store the whole layer of each page that is dirty now. */
    public void saveNextWithoutDeltas() {
        dirty.forEach(MapPage::requireWholeLayer);
    }

    public void save(Checkpoint checkpoint) {
        checkpoint.add(dirty);
        dirty = new ArrayList<>();
    }
}
