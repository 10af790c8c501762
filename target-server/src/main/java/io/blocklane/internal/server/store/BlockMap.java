package io.blocklane.internal.server.store;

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

/** Which slot holds each block of each volume. Any thread looks up; only the writer changes it. */
final class BlockMap {
    /** Keeps a checkpoint within about 32 MiB. */
    private static final int MAX_DIRTY_PAGES = 16_384;

    /** A lookup by key costs about as much as passing over this many keys in a scan. */
    private static final int KEYS_PER_LOOKUP = 8;

    private final Metadata metadata;
    private final SlotAllocator allocator;
    private final Sweeper sweeper;
    private final CheckpointClock clock;
    private final PageCache cache;
    private final List<MapPage> dirty = new ArrayList<>();
    private final int dirtyLimit;

    BlockMap(Metadata metadata, SlotAllocator allocator, Sweeper sweeper, CheckpointClock clock, long cacheBytes) {
        this.sweeper = sweeper;
        this.metadata = metadata;
        this.allocator = allocator;
        this.clock = clock;
        int capacity = Math.toIntExact(Math.max(4, cacheBytes / MapPage.HEAP_BYTES));
        cache = new PageCache(capacity, clock, this::read);
        dirtyLimit = Math.min(capacity / 4, MAX_DIRTY_PAGES);
    }

    @Nullable
    MapPage cachedPage(StoredVolume volume, long index) {
        return cache.peek(volume, index);
    }

    MapPage page(StoredVolume volume, long index) throws IOException {
        return cache.get(volume, index);
    }

    /** One seek finds the page in every epoch. A child's number is above its parent's, so the newest entry wins. */
    private MapPage read(StoredVolume volume, long index) throws IOException {
        MapPage page = new MapPage(volume, index);
        Family family = volume.family();
        Lineage lineage = volume.lineage();
        if (lineage.layers().size() == 1 || lineage.layers().size() * KEYS_PER_LOOKUP < family.layerCount()) {
            lookUp(family, index, lineage.layers()).forEach(value -> Layer.forEach(value, page::set));
            return page;
        }
        metadata.scan(Keys.of(Keys.MAP, family.id, index), Keys.of(Keys.MAP, family.id, index + 1), (key, value) -> {
            if (lineage.includes(StoredPage.layerIn(key))) {
                Layer.forEach(value, page::set);
            }
            return true;
        });
        return page;
    }

    /** Spares one of many clones the others' layers. From the newest down, since that is how a sweep moves entries. */
    private Deque<byte[]> lookUp(Family family, long index, List<Long> layers) throws IOException {
        Deque<byte[]> values = new ArrayDeque<>();
        for (int i = layers.size() - 1; i >= 0; i--) {
            byte[] value = metadata.get(Keys.of(Keys.MAP, family.id, index, layers.get(i)));
            if (value != null) {
                values.push(value);
            }
        }
        return values;
    }

    /** The first page in the range that a checkpoint has stored, or {@code end}. */
    long nextStoredPage(StoredVolume volume, long from, long end) throws IOException {
        long[] found = {end};
        long family = volume.family().id;
        metadata.scan(Keys.of(Keys.MAP, family, from), Keys.of(Keys.MAP, family, end), (key, value) -> {
            found[0] = StoredPage.indexIn(key);
            return false;
        });
        return found[0];
    }

    /** Reads the pages that a change will touch, so that a damaged one fails that change and not the store. */
    void preload(StoredVolume volume, long block, int count) throws IOException {
        for (long index = MapPage.indexOf(block); index <= MapPage.indexOf(block + count - 1); index++) {
            page(volume, index);
        }
    }

    /** Makes a journal record visible. Writing and replay both come through here. */
    void apply(StoredVolume volume, JournalRecord record) throws IOException {
        if (record.kind() == JournalRecord.Kind.HOLE) {
            discard(volume, record.firstBlock(), record.firstBlock() + record.count(), record.sequence());
            return;
        }
        for (int i = 0; i < record.count(); i++) {
            allocator.own(record.firstSlot() + i);
            set(volume, record.firstBlock() + i, record.firstSlot() + i, record.checksum(i), record.sequence());
        }
    }

    /** As {@link #preload}, for a discard. */
    void preloadWritten(StoredVolume volume, long block, int count) throws IOException {
        for (long index : writtenPages(volume, block, block + count)) {
            page(volume, index);
        }
    }

    /** Leaves out pages that were never written, so that discarding an empty volume costs next to nothing. */
    Set<Long> writtenPages(StoredVolume volume, long firstBlock, long endBlock) throws IOException {
        long first = MapPage.indexOf(firstBlock);
        long end = MapPage.indexOf(endBlock - 1) + 1;
        // The cache goes first: a page leaves it only once it is stored.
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

    private void discard(StoredVolume volume, long first, long end, long sequence) throws IOException {
        for (long index : writtenPages(volume, first, end)) {
            MapPage page = page(volume, index);
            long pageEnd = Math.min(end, (index + 1) * MapPage.ENTRIES);
            for (long block = Math.max(first, index * MapPage.ENTRIES); block < pageEnd; block++) {
                if (page.slot(MapPage.entryOf(block)) != MapPage.HOLE) {
                    set(volume, block, MapPage.HOLE, 0, sequence);
                }
            }
        }
    }

    private void set(StoredVolume volume, long block, long slot, int checksum, long sequence) throws IOException {
        MapPage page = dirtyPage(volume, MapPage.indexOf(block));
        int entry = MapPage.entryOf(block);
        long replaced = page.slot(entry);
        Epoch head = volume.head();
        if (isOwnBlock(page, entry)) {
            if (slot == MapPage.HOLE) {
                allocator.discard(replaced, sequence);
            } else {
                allocator.retire(replaced, sequence);
            }
            head.blocks.decrementAndGet();
        } else if (replaced != MapPage.HOLE) {
            // A slot from an earlier epoch stays with that epoch.
            Epoch owner = volume.lineage().ownerOf(page.sequence(entry));
            head.hide(owner, 1);
            if (!owner.inUse) {
                sweeper.suspect(volume.family(), page.index);
            }
        }
        if (slot != MapPage.HOLE) {
            head.blocks.incrementAndGet();
        }
        page.set(entry, slot, checksum, sequence);
    }

    private static boolean isOwnBlock(MapPage page, int entry) {
        return page.slot(entry) != MapPage.HOLE && page.sequence(entry) >= page.volume.head().birth;
    }

    /** How many of the blocks would take more space if they were written. */
    int countUnowned(StoredVolume volume, long first, int count) throws IOException {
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
                sweeper.beforeChange(volume, index);
                volume.head().dirty = true;
                dirty.add(page);
                return page;
            }
        }
    }

    PageCache cache() {
        return cache;
    }

    /** At 1, a checkpoint is due. */
    double dirtiness() {
        return (double) dirty.size() / dirtyLimit;
    }

    void save(Changes changes) {
        for (MapPage page : dirty) {
            Epoch head = page.volume.head();
            changes.put(
                    Keys.of(Keys.MAP, page.volume.family().id, page.index, head.layers.get(0)),
                    page.encodeSince(head.birth));
        }
        dirty.clear();
    }
}
