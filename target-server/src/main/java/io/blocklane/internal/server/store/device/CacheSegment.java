package io.blocklane.internal.server.store.device;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.os.NativeMemory;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * As much of the {@link BlockCache} as one buffer can address. It consists of <em>sets</em>, each of which has a header
 * and a few <em>ways</em> that hold one block each.
 *
 * <p>A set's version works as a seqlock: it is odd while a block is being replaced, and a reader that sees it change
 * reports a miss.
 *
 * <p>A full set declines a new block at first, and keeps only its <em>ghost</em>, which is one byte of the key's hash.
 * It takes a block that matches one of its last few ghosts. Scans and random reads of a large volume therefore neither
 * pay for the copy nor push out other blocks. The new block replaces one that has had no hit. Hits are forgotten
 * slowly, so that blocks that are no longer read make room. Ghosts and hit flags are only hints, so they are updated
 * without a lock.
 */
final class CacheSegment {
    static final int MAX_SETS = 1 << 15;

    private static final int WAYS = 7;

    // A set's header fills two CPU cache lines. A key of 0 marks an empty way.
    private static final int VERSION = 0;
    private static final int HIT_FLAGS = 8;
    private static final int GHOSTS = 9;
    private static final int TAGS = 16;
    private static final int TAG_KEY = 0;
    private static final int TAG_SEQUENCE = 8;
    private static final int TAG_BYTES = 16;
    private static final int HEADER_BYTES = TAGS + WAYS * TAG_BYTES;

    static final int BYTES_PER_SET = HEADER_BYTES + WAYS * Block.SIZE;

    /** A way forgets its hit each time this many blocks have been added to its set. */
    private static final int AGING_PERIOD = 64;

    private static final int GHOST_COUNT = TAGS - GHOSTS;
    private static final long GOLDEN_RATIO = 0x9E3779B97F4A7C15L;

    private static final VarHandle WORD = MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.nativeOrder());

    /** Any thread may be reading the memory, so it is freed only once none can reach the segment. */
    private static final Cleaner CLEANER = Cleaner.create();

    private final int sets;
    private final ByteBuffer memory;
    private final int headers;

    CacheSegment(int sets) throws IOException {
        this.sets = sets;
        NativeMemory owned = new NativeMemory(sets * BYTES_PER_SET);
        owned.preferHugePages();
        CLEANER.register(this, owned::close);
        memory = owned.bytes().order(ByteOrder.nativeOrder());
        headers = sets * WAYS * Block.SIZE;
    }

    boolean read(int set, long key, long sequence, BufferSlice into, int at) {
        try {
            int header = headers + set * HEADER_BYTES;
            long version = (long) WORD.getAcquire(memory, header + VERSION);
            int way = find(header, key);
            if (way < 0 || isLocked(version) || memory.getLong(tag(header, way) + TAG_SEQUENCE) != sequence) {
                return false;
            }
            into.put(at, memory, block(set, way), Block.SIZE);
            if (!hasHadHit(header, way)) {
                setHit(header, way, true);
            }
            VarHandle.acquireFence();
            return (long) WORD.getAcquire(memory, header + VERSION) == version;
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Does nothing if the set declines the block, or if another thread is adding to it. */
    void add(int set, long key, long sequence, BufferSlice from, int at) {
        try {
            int header = headers + set * HEADER_BYTES;
            long version = (long) WORD.getAcquire(memory, header + VERSION);
            if (isLocked(version)
                    || !admits(header, key)
                    || !WORD.compareAndSet(memory, header + VERSION, version, version + 1)) {
                return;
            }
            // An earlier block of the same slot has been overwritten, and nobody will ask for it again.
            int earlier = find(header, key);
            int way = earlier >= 0 ? earlier : victim(header, version);
            memory.put(block(set, way), from.buffer(), from.start() + at, Block.SIZE)
                    .putLong(tag(header, way) + TAG_KEY, key)
                    .putLong(tag(header, way) + TAG_SEQUENCE, sequence);
            setHit(header, way, false);
            WORD.setRelease(memory, header + VERSION, version + 2);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    private boolean admits(int header, long key) {
        if (find(header, 0) >= 0 || find(header, key) >= 0) {
            return true;
        }
        long hash = key * GOLDEN_RATIO;
        byte ghost = (byte) (hash >>> (Long.SIZE - Byte.SIZE));
        // The newest ghost comes first, and the oldest drops off the end.
        byte moving = ghost;
        for (int at = header + GHOSTS; at < header + GHOSTS + GHOST_COUNT; at++) {
            byte older = memory.get(at);
            memory.put(at, moving);
            if (older == ghost) {
                return true;
            }
            moving = older;
        }
        return false;
    }

    private int victim(int header, long version) {
        int empty = find(header, 0);
        if (empty >= 0) {
            return empty;
        }
        // The version counts the set's additions, so the ways take turns.
        long additions = version / 2;
        int aging = (int) (additions % AGING_PERIOD);
        if (aging < WAYS) {
            setHit(header, aging, false);
        }
        int first = (int) (additions % WAYS);
        for (int i = 0; i < WAYS; i++) {
            if (!hasHadHit(header, (first + i) % WAYS)) {
                return (first + i) % WAYS;
            }
        }
        return first;
    }

    private int find(int header, long key) {
        for (int way = 0; way < WAYS; way++) {
            if (memory.getLong(tag(header, way) + TAG_KEY) == key) {
                return way;
            }
        }
        return -1;
    }

    private boolean hasHadHit(int header, int way) {
        return (memory.get(header + HIT_FLAGS) & 1 << way) != 0;
    }

    private void setHit(int header, int way, boolean hit) {
        int others = memory.get(header + HIT_FLAGS) & ~(1 << way);
        memory.put(header + HIT_FLAGS, (byte) (hit ? others | 1 << way : others));
    }

    private static boolean isLocked(long version) {
        return version % 2 != 0;
    }

    private static int tag(int header, int way) {
        return header + TAGS + way * TAG_BYTES;
    }

    private int block(int set, int way) {
        return (way * sets + set) * Block.SIZE;
    }
}
