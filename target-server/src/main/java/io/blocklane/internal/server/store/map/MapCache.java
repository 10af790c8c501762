package io.blocklane.internal.server.store.map;

import io.blocklane.internal.server.store.metadata.CheckpointClock;
import io.blocklane.internal.server.store.snapshot.StoredVolume;
import java.io.IOException;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The cache of map pages: a bounded hash table with CLOCK eviction. A hit takes no lock and allocates nothing. */
public final class MapCache {
    private static final int STRIPES = 256;
    private static final int BUCKETS_PER_PURGE_STEP = 4096;
    private static final long GOLDEN_RATIO = 0x9E3779B97F4A7C15L;
    private static final int HAND_STRIDE = (int) GOLDEN_RATIO;

    interface Loader {
        MapPage load(StoredVolume volume, long index) throws IOException;
    }

    private final AtomicReferenceArray<@Nullable MapPage> buckets;
    private final ReentrantLock[] stripes = new ReentrantLock[STRIPES];
    private final AtomicInteger size = new AtomicInteger();
    private final AtomicInteger hand = new AtomicInteger();
    private volatile int capacity;
    private final CheckpointClock clock;
    private final Loader loader;
    private int unpurgedBuckets;

    MapCache(int capacity, CheckpointClock clock, Loader loader) {
        this.capacity = capacity;
        this.clock = clock;
        this.loader = loader;
        buckets = new AtomicReferenceArray<>(Integer.highestOneBit(capacity) * 2);
        Arrays.setAll(stripes, unused -> new ReentrantLock());
    }

    /** Lowers the capacity, and evicts what no longer fits. Safe for any thread. */
    void shrinkTo(int pages) {
        capacity = Math.min(capacity, pages);
        makeRoom();
    }

    @Nullable
    MapPage peek(StoredVolume volume, long index) {
        for (MapPage page = buckets.get(bucketOf(volume, index)); page != null; page = page.nextInBucket) {
            if (page.index == index && page.volume == volume && !page.isEvicted()) {
                if (!page.referenced) {
                    page.referenced = true;
                }
                return page;
            }
        }
        return null;
    }

    MapPage get(StoredVolume volume, long index) throws IOException {
        MapPage page = peek(volume, index);
        if (page != null) {
            return page;
        }
        makeRoom();
        int bucket = bucketOf(volume, index);
        // Hold the lock during the load. Otherwise another thread could load, change, store and evict the page
        // meanwhile, and this thread would then insert a stale copy.
        ReentrantLock stripe = stripes[bucket % STRIPES];
        stripe.lock();
        try {
            page = peek(volume, index);
            if (page == null) {
                page = loader.load(volume, index);
                page.nextInBucket = buckets.get(bucket);
                buckets.set(bucket, page);
                size.incrementAndGet();
            }
            return page;
        } finally {
            stripe.unlock();
        }
    }

    /**
     * Consecutive pages get consecutive buckets, so a volume's pages seldom collide, and their buckets share few CPU
     * cache lines. A volume with more pages than the table has buckets goes around it in several laps. Each lap starts
     * at another bucket, so that pages a whole lap apart do not collide.
     */
    private int bucketOf(StoredVolume volume, long index) {
        long lap = index >>> Integer.numberOfTrailingZeros(buckets.length());
        long start = ((lap + volume.spec().id() * GOLDEN_RATIO) * GOLDEN_RATIO) >>> Integer.SIZE;
        return (int) (start + index) & (buckets.length() - 1);
    }

    /**
     * Evicts pages until the cache is below its capacity, but gives up after two turns of the clock hand. By then the
     * remaining pages are dirty, and the limit on dirty pages bounds the excess.
     */
    private void makeRoom() {
        for (int steps = 2 * buckets.length(); steps > 0 && size.get() >= capacity; steps--) {
            // A busy volume's pages fill a long run of buckets. An odd stride leaves that run at once, and still
            // visits every bucket in each turn.
            int bucket = hand.getAndAdd(HAND_STRIDE) & (buckets.length() - 1);
            ReentrantLock stripe = stripes[bucket % STRIPES];
            if (stripe.tryLock()) {
                try {
                    evict(bucket, MapCache::isCold);
                } finally {
                    stripe.unlock();
                }
            }
        }
    }

    private static boolean isCold(MapPage page) {
        boolean cold = !page.referenced;
        page.referenced = false;
        return cold;
    }

    /**
     * Starts evicting the pages of deleted volumes, which would otherwise stay until the cache is full. Writer only.
     */
    public void startPurge() {
        unpurgedBuckets = buckets.length();
    }

    /** Purges a bounded number of buckets, and returns whether more remain. */
    public boolean purgeStep() {
        for (int end = Math.max(0, unpurgedBuckets - BUCKETS_PER_PURGE_STEP); unpurgedBuckets > end; ) {
            int bucket = --unpurgedBuckets;
            if (holdsDeleted(bucket)) {
                ReentrantLock stripe = stripes[bucket % STRIPES];
                stripe.lock();
                try {
                    evict(bucket, page -> page.volume.isDeleted());
                } finally {
                    stripe.unlock();
                }
            }
        }
        return unpurgedBuckets > 0;
    }

    /** Checks the bucket without taking its lock, because a reader may hold that lock while it waits for the disk. */
    private boolean holdsDeleted(int bucket) {
        MapPage page = buckets.get(bucket);
        while (page != null && !page.volume.isDeleted()) {
            page = page.nextInBucket;
        }
        return page != null;
    }

    private void evict(int bucket, Predicate<MapPage> unwanted) {
        MapPage previous = null;
        for (MapPage page = buckets.get(bucket); page != null; page = page.nextInBucket) {
            if (!unwanted.test(page) || !page.tryEvict(clock)) {
                previous = page;
                continue;
            }
            size.decrementAndGet();
            if (previous == null) {
                buckets.set(bucket, page.nextInBucket);
            } else {
                previous.nextInBucket = page.nextInBucket;
            }
        }
    }
}
