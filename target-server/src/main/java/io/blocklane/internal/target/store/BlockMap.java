package io.blocklane.internal.target.store;

import java.io.IOException;
import java.util.ArrayList;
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

    private static final int PAGE_IN_KEY = 1;
    private static final int EPOCH_IN_KEY = 2;

    private final Metadata metadata;
    private final SlotAllocator allocator;
    private final CheckpointClock clock;
    private final PageCache cache;
    private final List<MapPage> dirty = new ArrayList<>();
    private final int dirtyLimit;

    BlockMap(Metadata metadata, SlotAllocator allocator, CheckpointClock clock, long cacheBytes) {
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
        long family = volume.lineage().family();
        metadata.scan(Keys.of(Keys.MAP, family, index), Keys.of(Keys.MAP, family, index + 1), (key, value) -> {
            if (volume.lineage().includes(Keys.number(key, EPOCH_IN_KEY))) {
                page.overlay(value);
            }
            return true;
        });
        return page;
    }

    /** The first page in the range that a checkpoint has stored, or {@code end}. */
    long nextStoredPage(StoredVolume volume, long from, long end) throws IOException {
        long[] found = {end};
        long family = volume.lineage().family();
        metadata.scan(Keys.of(Keys.MAP, family, from), Keys.of(Keys.MAP, family, end), (key, value) -> {
            found[0] = Keys.number(key, PAGE_IN_KEY);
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
        // A slot from an earlier epoch stays with that epoch.
        if (replaced != MapPage.HOLE && page.sequence(entry) >= volume.lineage().headBirth()) {
            allocator.retire(replaced, sequence);
        }
        volume.addUsedBlocks((slot == MapPage.HOLE ? 0 : 1) - (replaced == MapPage.HOLE ? 0 : 1));
        page.set(entry, slot, checksum, sequence);
    }

    private MapPage dirtyPage(StoredVolume volume, long index) throws IOException {
        while (true) {
            MapPage page = page(volume, index);
            if (page.isPinnedFor(clock.next())) {
                return page;
            }
            if (page.pinFor(clock.next())) {
                dirty.add(page);
                return page;
            }
        }
    }

    /** At 1, a checkpoint is due. */
    double dirtiness() {
        return (double) dirty.size() / dirtyLimit;
    }

    void save(Changes changes) {
        for (MapPage page : dirty) {
            Lineage lineage = page.volume.lineage();
            changes.put(
                    Keys.of(Keys.MAP, lineage.family(), page.index, lineage.head()),
                    page.encodeSince(lineage.headBirth()));
        }
        dirty.clear();
    }
}
