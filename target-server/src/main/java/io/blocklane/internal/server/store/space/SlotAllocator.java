package io.blocklane.internal.server.store.space;

import io.blocklane.internal.server.common.Invariant;
import io.blocklane.internal.server.common.ThreadOwner;
import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.device.NoSpaceException;
import io.blocklane.internal.server.store.device.SlotFiles;
import io.blocklane.internal.server.store.device.StoreDamagedException;
import io.blocklane.internal.server.store.metadata.Checkpoint;
import io.blocklane.internal.server.store.metadata.CheckpointClock;
import io.blocklane.internal.server.store.metadata.Keys;
import io.blocklane.internal.server.store.metadata.Metadata;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Allocates slots and keeps the free-space map. Writer thread only. A slot goes through these states:
 *
 * <ul>
 *   <li><em>Free</em>: available for allocation.
 *   <li><em>Taken</em>: set aside for a write, or for being punched. If it is not used, {@link #release} frees it.
 *   <li><em>Owned</em>: the block map points to it. This is the only state that a checkpoint stores.
 *   <li><em>Retired</em> by an overwrite or a discard, or <em>dropped</em> by snapshot reclaim. The slot is free again
 *       only once that change, or the checkpoint that records the drop, is durable. Until then a crash could bring back
 *       the map entry that points to it.
 * </ul>
 */
public final class SlotAllocator {
    /** The least number of groups whose bitmaps are cached: enough for 256 GiB of slots, in about 20 MiB of heap. */
    private static final int MIN_CACHED_GROUPS = 16_384;

    /** One group is cached for this much map cache. That is 1.2 KiB of bitmaps, for twice the data that the map covers. */
    private static final int MAP_CACHE_BYTES_PER_GROUP = 32 * 1024;

    /** Bounds the time for which freeing retired slots holds up the writer. */
    private static final int RUNS_FREED_PER_STEP = 512;

    /** A group with fewer free slots is not reused: its gaps would scatter writes more than the space is worth. */
    private static final int MIN_FREE_TO_REUSE = AllocationGroup.SLOTS / 8;
    /** Shorter runs are not punched: they would cost the file system more in extents than they return in space. */
    private static final int MIN_PUNCH_SLOTS = 64;

    /**
     * A write of at least this many blocks skips shorter gaps, each of which would cost it and its readers a system
     * call.
     */
    private static final int LONG_RUN = 16;
    /** Bounds one write's search for a long run. After a start, any group with room may turn out to have none. */
    private static final int MAX_GROUPS_SEARCHED = 4;
    /**
     * Long writes skip gaps only while the gaps, times this factor, are less than both the data and the free disk
     * space.
     */
    private static final int DATA_PER_GAP = 2;

    private final Metadata metadata;
    private final CheckpointClock clock;
    private final ThreadOwner owner;
    private final AllocationSummary summary;
    private final PunchSchedule punches;
    private final RetiredSlots retired = new RetiredSlots();
    /** Slots dropped by snapshot reclaim. Each waits for a checkpoint number, not for a sequence number. */
    private final RetiredSlots dropped = new RetiredSlots();

    private final AtomicLong ownedSlots = new AtomicLong();
    private final BitSet roomy = new BitSet();
    private final BitSet recentGroups = new BitSet();
    private final BitSet mayHaveLongRuns = new BitSet();
    private final List<AllocationGroup> loaded = new ArrayList<>();
    private final int cachedGroups;
    private final AllocationCursor inGaps = new AllocationCursor();
    private final AllocationCursor inLongRuns = new AllocationCursor();
    private List<AllocationGroup> dirty = new ArrayList<>();
    private @Nullable AllocationGroup[] groups;
    private long roomInSlots;
    private long takenSlots;
    private boolean wantsLongRuns;
    private int groupsSearched;

    public SlotAllocator(Metadata metadata, CheckpointClock clock, ThreadOwner owner, long mapCacheBytes)
            throws IOException {
        cachedGroups = (int) Math.max(MIN_CACHED_GROUPS, mapCacheBytes / MAP_CACHE_BYTES_PER_GROUP);
        this.owner = owner;
        this.metadata = metadata;
        this.clock = clock;
        summary = new AllocationSummary(metadata);
        punches = new PunchSchedule(summary);
        groups = new AllocationGroup[summary.size()];
        for (int group = 0; group < groups.length; group++) {
            roomy.set(group, AllocationGroup.SLOTS - summary.owned(group) >= MIN_FREE_TO_REUSE);
            ownedSlots.addAndGet(summary.owned(group));
        }
        mayHaveLongRuns.or(roomy);
    }

    public void noteRoomOnDisk(long bytes) {
        roomInSlots = bytes / Block.SIZE;
    }

    /** The disk space that writes may still use, as last noted. */
    long roomInSlots() {
        return roomInSlots;
    }

    /** Whether a write of this size is given long runs of slots, as far as there are any. */
    static boolean wantsLongRuns(int blocks) {
        return blocks >= LONG_RUN;
    }

    /** Takes slots for a write of that many blocks, and adds them to {@code into}. */
    public void take(int blocks, SlotRuns into) throws IOException {
        take(blocks, wantsLongRuns(blocks), into);
    }

    void take(int blocks, boolean longRuns, SlotRuns into) throws IOException {
        wantsLongRuns = longRuns;
        groupsSearched = 0;
        for (int left = blocks; left > 0; ) {
            long slot = nextFree(left);
            int taken = takeRun(slot, left);
            into.add(slot, taken);
            recentGroups.set(AllocationGroup.of(slot));
            left -= taken;
        }
        takenSlots += blocks;
    }

    /** The number of slots that have been taken for writes since the store was opened. */
    long takenSlots() {
        return takenSlots;
    }

    /** The groups from which slots have been taken since the caller last cleared this set. */
    BitSet recentGroups() {
        return recentGroups;
    }

    /**
     * Returns the slot at which the write's next {@code wanted} blocks should start. Low groups are preferred, which
     * keeps the slot files compact.
     */
    private long nextFree(int wanted) throws IOException {
        wantsLongRuns = wantsLongRuns && findLongRun(Math.min(wanted, LONG_RUN));
        if (wantsLongRuns) {
            return inLongRuns.slot();
        }
        while (!inGaps.findRun(1)) {
            int next = firstOf(roomy);
            if (next >= AllocationGroup.of(SlotFiles.MAX_SLOTS)) {
                throw new NoSpaceException("store more than 1 PiB");
            }
            inGaps.open(group(next));
        }
        return inGaps.slot();
    }

    private boolean findLongRun(int length) throws IOException {
        for (; !inLongRuns.findRun(length); groupsSearched++) {
            int next = firstOf(mayHaveLongRuns);
            boolean empty = next == groups.length || summary.owned(next) == 0;
            if (groupsSearched == MAX_GROUPS_SEARCHED
                    || next >= AllocationGroup.of(SlotFiles.MAX_SLOTS)
                    || (empty && !mayLeaveGaps())) {
                return false;
            }
            inLongRuns.open(group(next));
            mayHaveLongRuns.clear(next);
        }
        return true;
    }

    private boolean mayLeaveGaps() {
        long gaps = (long) summary.groupsInUse() * AllocationGroup.SLOTS - ownedSlots();
        return gaps * DATA_PER_GAP < Math.min(ownedSlots(), roomInSlots);
    }

    private int firstOf(BitSet candidates) {
        return candidates.isEmpty() ? groups.length : candidates.nextSetBit(0);
    }

    /**
     * Takes up to {@code wanted} consecutive slots, starting at one from {@link #nextFree}. Returns how many it took.
     */
    private int takeRun(long slot, int wanted) throws IOException {
        owner.check();
        AllocationGroup group = group(AllocationGroup.of(slot));
        int bit = AllocationGroup.bitOf(slot);
        int count = group.freeRunFrom(bit, wanted);
        Invariant.check(count > 0, "a slot is given out only while it is free");
        group.busy.set(bit, bit + count, true);
        addBusy(group, count);
        return count;
    }

    /** Returns slots that were taken and not used. They may have been written, so they may need punching. */
    public void release(long slot, int count) throws IOException {
        free(slot, count);
        summary.setUnpunched(AllocationGroup.of(slot), true);
    }

    /** Releases the slots of the list that are not used up, and empties the list. */
    public void releaseRest(SlotRuns runs) throws IOException {
        while (runs.left() > 0) {
            long slot = runs.nextSlot();
            release(slot, runs.use(runs.left()));
        }
        runs.clear();
    }

    /** Whether the slot's bitmap is in memory. Other threads may ask too, and may get an outdated answer. */
    public boolean isCached(long slot) {
        @Nullable AllocationGroup[] known = groups;
        return AllocationGroup.of(slot) >= known.length || known[AllocationGroup.of(slot)] != null;
    }

    /** Brings the slot's bitmap into RocksDB's cache, where the writer finds it without waiting. Safe for any thread. */
    public void prefetch(long slot) throws IOException {
        if (!isCached(slot)) {
            var unused = metadata.get(Keys.of(Keys.ALLOCATION_GROUP, AllocationGroup.of(slot)));
        }
    }

    /** The run must lie within one group, as every run that was taken does. */
    public void own(long slot, int count) throws IOException {
        AllocationGroup group = setOwned(slot, count, true);
        int bit = AllocationGroup.bitOf(slot);
        // Only journal replay owns slots without having taken them first.
        int untaken = count - group.busy.count(bit, bit + count);
        if (untaken > 0) {
            group.busy.set(bit, bit + count, true);
            addBusy(group, untaken);
        }
    }

    public void retire(long firstSlot, int count, long sequence) throws IOException {
        for (long slot = firstSlot, end = firstSlot + count; slot < end; ) {
            int inGroup = (int) Math.min(end - slot, AllocationGroup.SLOTS - AllocationGroup.bitOf(slot));
            disown(slot, inGroup);
            retired.add(slot, inGroup, sequence);
            slot += inGroup;
        }
    }

    /** Notes that slots were retired by a discard. Unlike an overwrite, that asks for free space to be punched soon. */
    public void noteShrunk() {
        punches.noteShrunk();
    }

    /** Gives up a slot without a journal record. The slot becomes free once the next checkpoint is durable. */
    public void drop(long slot) throws IOException {
        disown(slot, 1);
        dropped.add(slot, 1, clock.next());
        punches.noteShrunk();
    }

    private void disown(long slot, int count) throws IOException {
        setOwned(slot, count, false);
        summary.setUnpunched(AllocationGroup.of(slot), true);
    }

    /** The number of slots that the block map points to. Safe for any thread. */
    public long ownedSlots() {
        return ownedSlots.get();
    }

    public int retiredSlots() {
        return retired.slots();
    }

    /**
     * Frees some of the retired slots that the durable sequence covers, and of the dropped slots whose checkpoint is
     * durable. Returns whether there may be more.
     */
    public boolean freeRetired(long durableSequence) throws IOException {
        owner.check();
        return freeSome(retired, durableSequence) || freeSome(dropped, clock.lastDurable());
    }

    private boolean freeSome(RetiredSlots runs, long durable) throws IOException {
        for (int i = 0; i < RUNS_FREED_PER_STEP && runs.hasAnyThrough(durable); i++) {
            free(runs.firstSlot(), runs.firstCount());
            runs.removeFirst();
        }
        return runs.hasAnyThrough(durable);
    }

    private void free(long slot, int count) throws IOException {
        AllocationGroup group = group(AllocationGroup.of(slot));
        int first = AllocationGroup.bitOf(slot);
        // In replay, a retired slot may have been owned again, or retired twice.
        addBusy(group, -group.busy.clearExcept(first, first + count, group.owned));
        if (!mayHaveLongRuns.get(group.index)) {
            int end = Math.min(AllocationGroup.SLOTS, first + count + LONG_RUN - 1);
            if (group.findFreeRun(Math.max(0, first - LONG_RUN + 1), end, LONG_RUN) < end) {
                mayHaveLongRuns.set(group.index);
            }
        }
    }

    private AllocationGroup setOwned(long slot, int count, boolean owned) throws IOException {
        AllocationGroup group = group(AllocationGroup.of(slot));
        int bit = AllocationGroup.bitOf(slot);
        if (group.owned.count(bit, bit + count) != (owned ? 0 : count)) {
            long wrong = group.slot(group.owned.find(bit, bit + count, owned));
            throw new StoreDamagedException("the free-space map is inconsistent: slot " + wrong
                    + (owned ? " has two owners" : " was freed twice"));
        }
        if (!group.isDirtyFor(clock.next())) {
            group.markDirty(clock.next());
            dirty.add(group);
        }
        group.owned.set(bit, bit + count, owned);
        summary.addOwned(group.index, owned ? count : -count);
        ownedSlots.setRelease(ownedSlots.getPlain() + (owned ? count : -count));
        return group;
    }

    private void addBusy(AllocationGroup group, int change) {
        group.busyCount += change;
        roomy.set(group.index, AllocationGroup.SLOTS - group.busyCount >= MIN_FREE_TO_REUSE);
        punches.noteBusy(group.index);
    }

    private AllocationGroup group(int index) throws IOException {
        if (index >= groups.length) {
            summary.cover(index);
            roomy.set(groups.length, summary.size());
            mayHaveLongRuns.set(groups.length, summary.size());
            groups = Arrays.copyOf(groups, summary.size());
        }
        AllocationGroup group = groups[index];
        if (group == null) {
            group = new AllocationGroup(index, metadata.get(Keys.of(Keys.ALLOCATION_GROUP, index)));
            groups[index] = group;
            loaded.add(group);
        }
        return group;
    }

    /** Returns the groups that are due for punching. Call this once per housekeeping tick. */
    BitSet groupsToPunch() {
        return punches.tick(roomInSlots);
    }

    /** Returns the groups that are partly in use, whose free runs may have been too short to punch. */
    BitSet partlyFreeGroups() {
        BitSet partly = new BitSet();
        IntStream.range(0, summary.size())
                .filter(group -> summary.owned(group) % AllocationGroup.SLOTS != 0)
                .forEach(partly::set);
        return partly;
    }

    /**
     * Takes the group's free slots that are worth punching, so that no write gets them meanwhile.
     *
     * @param everyHole whether even single slots are worth giving back, as on a full disk
     */
    SlotRuns takeForPunching(int index, boolean everyHole) throws IOException {
        AllocationGroup group = group(index);
        summary.setUnpunched(index, group.busyCount > summary.owned(index));
        SlotRuns runs = new SlotRuns();
        AllocationCursor cursor = new AllocationCursor();
        for (cursor.open(group); cursor.findRun(everyHole ? 1 : MIN_PUNCH_SLOTS); ) {
            runs.add(cursor.slot(), takeRun(cursor.slot(), AllocationGroup.SLOTS));
        }
        return runs;
    }

    void releasePunched(SlotRuns runs) throws IOException {
        for (runs.rewind(); runs.left() > 0; ) {
            long slot = runs.nextSlot();
            free(slot, runs.use(runs.left()));
        }
    }

    boolean isEmpty(int group) {
        return group < summary.size() && summary.owned(group) == 0;
    }

    /** Notes that the group's free slots take up disk space, which is to be returned if no write uses it. */
    void notePreallocated(int group) {
        summary.setUnpunched(group, true);
        punches.noteBusy(group);
    }

    /** The number of changed groups as a fraction of their limit. At 1, a checkpoint is due. */
    public double dirtiness() {
        return (double) dirty.size() / cachedGroups;
    }

    public void save(Checkpoint checkpoint) {
        checkpoint.add(dirty);
        dirty = new ArrayList<>();
        summary.save(checkpoint.changes());
    }

    /** If too many groups are cached, evicts those whose bitmaps can be read back from the metadata. */
    public void evictGroups() {
        if (loaded.size() > cachedGroups) {
            loaded.removeIf(group -> {
                boolean stored = !inGaps.isIn(group)
                        && !inLongRuns.isIn(group)
                        && group.isSaved(clock)
                        && group.busyCount == summary.owned(group.index);
                if (stored) {
                    groups[group.index] = null;
                }
                return stored;
            });
        }
    }
}
