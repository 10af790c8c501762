package io.blocklane.internal.server.store.space;

import io.blocklane.internal.server.store.device.BlockingJobs;
import io.blocklane.internal.server.store.device.SlotDevice;
import io.blocklane.internal.server.store.device.SlotFiles;
import java.io.IOException;
import java.util.BitSet;
import java.util.stream.IntStream;

/**
 * Keeps the disk space of the slot files in step with the allocator. It punches holes where slots are free, and
 * preallocates where many writes are about to go. Both calls wait for a file's transfers in flight, so they run as
 * {@link BlockingJobs}, one at a time. Writer thread only.
 *
 * <p>Preallocation is only for speed. A direct write into a hole cannot be queued, and locks out the file's other
 * transfers while it runs.
 */
public final class FileSpace {
    /** 256 MiB. */
    private static final int MAX_GROUPS_AHEAD = 16;

    /** At most this fraction of the disk's free space is preallocated at a time. */
    private static final int ROOM_PER_PREALLOCATION = 16;

    private static final int GROUPS_PER_FILE = (int) (SlotFiles.SLOTS_PER_FILE / AllocationGroup.SLOTS);

    private final SlotAllocator allocator;
    private final SlotDevice slots;
    private final BlockingJobs jobs;
    private final BitSet toPunch = new BitSet();
    private final BitSet preallocated = new BitSet();
    private boolean diskFull;
    private boolean busy;
    private long takenAtLastTick;
    private long takenAtTickBefore;

    public FileSpace(SlotAllocator allocator, SlotDevice slots, BlockingJobs jobs) {
        this.allocator = allocator;
        this.slots = slots;
        this.jobs = jobs;
    }

    /** Call this once per housekeeping tick. */
    public void tick(boolean full) {
        if (full && !diskFull) {
            toPunch.or(allocator.partlyFreeGroups());
        }
        diskFull = full;
        toPunch.or(allocator.groupsToPunch());
        takenAtTickBefore = takenAtLastTick;
        takenAtLastTick = allocator.takenSlots();
    }

    /** Starts the next job, unless one is under way. Returns whether to call again at once. */
    public boolean step() throws IOException {
        BitSet inUse = allocator.recentGroups();
        while (!busy && !inUse.isEmpty()) {
            int group = inUse.length() - 1;
            inUse.clear(group);
            preallocateFrom(group);
        }
        if (!busy && !toPunch.isEmpty()) {
            punch(toPunch.nextSetBit(0));
            return !busy;
        }
        return false;
    }

    /** Preallocates the group and the empty ones after it, as far as recent writes would reach in about a second. */
    private void preallocateFrom(int group) {
        long slotsAhead = Math.min(
                (allocator.takenSlots() - takenAtTickBefore) / 2, allocator.roomInSlots() / ROOM_PER_PREALLOCATION);
        int ahead = (int) Math.min(MAX_GROUPS_AHEAD, slotsAhead / AllocationGroup.SLOTS);
        int first = preallocated.nextClearBit(group);
        if (!slots.path().isDirect()
                || ahead == 0
                || first > group + ahead / 2
                || (first > group && !allocator.isEmpty(first))) {
            return;
        }
        int end = first + 1;
        while (end < group + ahead && end % GROUPS_PER_FILE != 0 && allocator.isEmpty(end)) {
            end++;
        }
        preallocated.set(first, end);
        toPunch.clear(first, end);
        IntStream.range(first, end).forEach(allocator::notePreallocated);
        int count = (end - first) * AllocationGroup.SLOTS;
        busy = true;
        jobs.write(() -> slots.preallocate((long) first * AllocationGroup.SLOTS, count), () -> busy = false);
    }

    private void punch(int group) throws IOException {
        toPunch.clear(group);
        SlotRuns runs = allocator.takeForPunching(group, diskFull);
        if (runs.left() == 0) {
            return;
        }
        preallocated.clear(group);
        busy = true;
        jobs.write(
                () -> {
                    while (runs.left() > 0) {
                        long slot = runs.nextSlot();
                        slots.punch(slot, runs.use(runs.left()));
                    }
                },
                () -> {
                    busy = false;
                    allocator.releasePunched(runs);
                });
    }
}
