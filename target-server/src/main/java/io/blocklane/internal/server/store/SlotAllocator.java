package io.blocklane.internal.server.store;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Free space. A slot is taken, then owned by the map, then retired, and is free again once the change that retired it
 * is durable. Only the writer thread uses this.
 */
final class SlotAllocator {
    /** 1 PiB of payload. */
    static final long MAX_SLOTS = 1L << 38;
    /** Bitmaps for 256 GiB, about 20 MiB of heap. */
    static final int CACHED_ZONES = 16_384;

    /** Below this, filling a zone's gaps scatters writes more than the space is worth. */
    private static final int MIN_FREE_TO_REUSE = Zone.SLOTS / 8;
    /** Shorter holes cost the file system more extents than they give back space. */
    private static final int MIN_PUNCH_SLOTS = 64;

    /** A write of this many blocks passes over shorter gaps, each of which would cost it and its readers a system call. */
    private static final int LONG_RUN = 16;
    /** For one write. After a start, any zone with room may turn out to have no long run. */
    private static final int MAX_ZONES_SEARCHED = 4;
    /** Gaps are passed over while they are less than the data, and the disk's room, divided by this. */
    private static final int DATA_PER_GAP = 2;

    private final Metadata metadata;
    private final CheckpointClock clock;
    private final ZoneSummary summary;
    private final PunchSchedule punches;
    private final RetiredSlots retired = new RetiredSlots();
    /** By checkpoint, not by sequence number. */
    private final RetiredSlots dropped = new RetiredSlots();

    private final AtomicLong ownedSlots = new AtomicLong();
    private final BitSet roomy = new BitSet();
    private final BitSet mayHaveLongRuns = new BitSet();
    private final List<Zone> loaded = new ArrayList<>();
    private final List<Zone> dirty = new ArrayList<>();
    private final ZoneCursor inGaps = new ZoneCursor();
    private final ZoneCursor inLongRuns = new ZoneCursor();
    private @Nullable Zone[] zones;
    private long roomInSlots;
    private boolean wantsLongRuns;
    private int zonesSearched;

    SlotAllocator(Metadata metadata, CheckpointClock clock) throws IOException {
        this.metadata = metadata;
        this.clock = clock;
        summary = new ZoneSummary(metadata);
        punches = new PunchSchedule(summary);
        zones = new Zone[summary.size()];
        for (int zone = 0; zone < zones.length; zone++) {
            roomy.set(zone, Zone.SLOTS - summary.owned(zone) >= MIN_FREE_TO_REUSE);
            ownedSlots.addAndGet(summary.owned(zone));
        }
        mayHaveLongRuns.or(roomy);
    }

    void noteRoomOnDisk(long bytes) {
        roomInSlots = bytes / Block.SIZE;
    }

    void beginWrite(int blocks) {
        wantsLongRuns = blocks >= LONG_RUN;
        zonesSearched = 0;
    }

    /** Where the write's next {@code wanted} blocks should start. Low zones go first, which keeps the files compact. */
    long nextFree(int wanted) throws IOException {
        wantsLongRuns = wantsLongRuns && findLongRun(Math.min(wanted, LONG_RUN));
        if (wantsLongRuns) {
            return inLongRuns.slot();
        }
        while (!inGaps.findRun(1)) {
            int next = firstOf(roomy);
            if (next >= Zone.of(MAX_SLOTS)) {
                throw new NoSpaceException("store more than 1 PiB");
            }
            inGaps.open(zone(next));
        }
        return inGaps.slot();
    }

    private boolean findLongRun(int length) throws IOException {
        for (; !inLongRuns.findRun(length); zonesSearched++) {
            int next = firstOf(mayHaveLongRuns);
            boolean empty = next == zones.length || summary.owned(next) == 0;
            if (zonesSearched == MAX_ZONES_SEARCHED || next >= Zone.of(MAX_SLOTS) || (empty && !mayLeaveGaps())) {
                return false;
            }
            inLongRuns.open(zone(next));
            mayHaveLongRuns.clear(next);
        }
        return true;
    }

    private boolean mayLeaveGaps() {
        long gaps = (long) summary.zonesInUse() * Zone.SLOTS - ownedSlots();
        return gaps * DATA_PER_GAP < Math.min(ownedSlots(), roomInSlots);
    }

    private int firstOf(BitSet candidates) {
        return candidates.isEmpty() ? zones.length : candidates.nextSetBit(0);
    }

    /** Takes up to {@code wanted} consecutive slots from that of {@link #nextFree}, and returns how many. */
    int take(long slot, int wanted) throws IOException {
        Zone zone = zone(Zone.of(slot));
        int bit = Zone.bitOf(slot);
        int count = Math.min(wanted, zone.endOfFreeRun(bit) - bit);
        zone.busy.set(bit, bit + count);
        addBusy(zone, count);
        return count;
    }

    /** Returns slots that were taken for a write that failed. */
    void giveBack(long slot, int count) throws IOException {
        for (int i = 0; i < count; i++) {
            free(slot + i);
        }
    }

    void own(long slot) throws IOException {
        Zone zone = setOwned(slot, true);
        // Only replay owns a slot that it did not take.
        if (!zone.busy.get(Zone.bitOf(slot))) {
            zone.busy.set(Zone.bitOf(slot));
            addBusy(zone, 1);
        }
    }

    void retire(long slot, long sequence) throws IOException {
        disown(slot);
        retired.add(slot, sequence);
    }

    /** Retires a slot that no other takes the place of. */
    void discard(long slot, long sequence) throws IOException {
        retire(slot, sequence);
        punches.noteShrunk();
    }

    /** Retires a slot by a change that only the next checkpoint records. */
    void drop(long slot) throws IOException {
        disown(slot);
        dropped.add(slot, clock.next());
        punches.noteShrunk();
    }

    private void disown(long slot) throws IOException {
        setOwned(slot, false);
        summary.setUnpunched(Zone.of(slot), true);
    }

    /** Any thread. */
    long ownedSlots() {
        return ownedSlots.get();
    }

    int retiredSlots() {
        return retired.size();
    }

    void freeRetired(long durableSequence) throws IOException {
        while (retired.hasAnyThrough(durableSequence)) {
            free(retired.remove());
        }
        while (dropped.hasAnyThrough(clock.lastDurable())) {
            free(dropped.remove());
        }
    }

    private void free(long slot) throws IOException {
        Zone zone = zone(Zone.of(slot));
        int bit = Zone.bitOf(slot);
        // In replay, a retired slot may have been owned again, or retired twice.
        if (zone.busy.get(bit) && !zone.owned.get(bit)) {
            zone.busy.clear(bit);
            addBusy(zone, -1);
            if (!mayHaveLongRuns.get(zone.index) && zone.freeRunAround(bit) >= LONG_RUN) {
                mayHaveLongRuns.set(zone.index);
            }
        }
    }

    private Zone setOwned(long slot, boolean owned) throws IOException {
        Zone zone = zone(Zone.of(slot));
        if (zone.owned.get(Zone.bitOf(slot)) == owned) {
            throw new StoreDamagedException("the free-space map is inconsistent: slot " + slot
                    + (owned ? " has two owners" : " was freed twice"));
        }
        zone.owned.set(Zone.bitOf(slot), owned);
        summary.addOwned(zone.index, owned ? 1 : -1);
        ownedSlots.setRelease(ownedSlots.getPlain() + (owned ? 1 : -1));
        if (zone.checkpoint != clock.next()) {
            zone.checkpoint = clock.next();
            dirty.add(zone);
        }
        return zone;
    }

    private void addBusy(Zone zone, int change) {
        zone.busyCount += change;
        roomy.set(zone.index, Zone.SLOTS - zone.busyCount >= MIN_FREE_TO_REUSE);
        punches.noteBusy(zone.index);
    }

    private Zone zone(int index) throws IOException {
        if (index >= zones.length) {
            summary.cover(index);
            roomy.set(zones.length, summary.size());
            mayHaveLongRuns.set(zones.length, summary.size());
            zones = Arrays.copyOf(zones, summary.size());
        }
        Zone zone = zones[index];
        if (zone == null) {
            zone = new Zone(index, metadata.get(Keys.of(Keys.ZONE, index)));
            zones[index] = zone;
            loaded.add(zone);
        }
        return zone;
    }

    /** Once a tick. */
    BitSet zonesToPunch() {
        return punches.tick(roomInSlots);
    }

    /** Those whose holes may have been too short to punch. */
    BitSet partlyFreeZones() {
        BitSet partly = new BitSet();
        IntStream.range(0, summary.size())
                .filter(zone -> summary.owned(zone) % Zone.SLOTS != 0)
                .forEach(partly::set);
        return partly;
    }

    /** @param everyHole whether even single slots are worth giving back, as on a full disk */
    void punch(int index, SlotDevice slots, boolean everyHole) throws IOException {
        Zone zone = zone(index);
        for (int bit = zone.busy.nextClearBit(0); bit < Zone.SLOTS; ) {
            int end = zone.endOfFreeRun(bit);
            if (everyHole || end - bit >= MIN_PUNCH_SLOTS) {
                slots.punch(zone.slot(bit), end - bit);
            }
            bit = zone.busy.nextClearBit(end);
        }
        summary.setUnpunched(index, zone.busyCount > summary.owned(index));
    }

    int dirtyZones() {
        return dirty.size();
    }

    void save(Changes changes) {
        for (Zone zone : dirty) {
            byte[] key = Keys.of(Keys.ZONE, zone.index);
            if (zone.owned.isEmpty()) {
                changes.delete(key);
            } else {
                changes.put(key, zone.owned.toByteArray());
            }
        }
        dirty.clear();
        summary.save(changes);
    }

    /** Drops the bitmaps that can be read back, once there are too many. */
    void trim() {
        if (loaded.size() > CACHED_ZONES) {
            loaded.removeIf(zone -> {
                boolean stored = !inGaps.isIn(zone)
                        && !inLongRuns.isIn(zone)
                        && clock.isDurable(zone.checkpoint)
                        && zone.busyCount == summary.owned(zone.index);
                if (stored) {
                    zones[zone.index] = null;
                }
                return stored;
            });
        }
    }
}
