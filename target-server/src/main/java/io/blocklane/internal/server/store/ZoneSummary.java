package io.blocklane.internal.server.store;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.BitSet;

/** Two bytes for each zone, which is all of the free-space map that start-up reads. */
final class ZoneSummary {
    private static final int ZONES_PER_KEY = 2048;
    private static final int UNPUNCHED = 0x8000;

    private final BitSet dirtyKeys = new BitSet();
    private final BitSet unpunched = new BitSet();
    private char[] ownedSlots = new char[0];
    private int zonesInUse;

    ZoneSummary() {}

    ZoneSummary(Metadata metadata) throws IOException {
        metadata.scan(Keys.of(Keys.ZONE_SUMMARY), Keys.end(Keys.ZONE_SUMMARY), (key, value) -> {
            int first = (int) Keys.number(key, 0) * ZONES_PER_KEY;
            cover(first);
            ByteBuffer entries = ByteBuffer.wrap(value);
            for (int zone = first; entries.hasRemaining(); zone++) {
                char entry = entries.getChar();
                ownedSlots[zone] = (char) (entry & ~UNPUNCHED);
                zonesInUse += Integer.signum(ownedSlots[zone]);
                unpunched.set(zone, (entry & UNPUNCHED) != 0);
            }
            return true;
        });
    }

    /** Every zone from here on is empty. */
    int size() {
        return ownedSlots.length;
    }

    void cover(int zone) {
        if (zone >= ownedSlots.length) {
            ownedSlots = Arrays.copyOf(ownedSlots, (zone / ZONES_PER_KEY + 1) * ZONES_PER_KEY);
        }
    }

    int owned(int zone) {
        return ownedSlots[zone];
    }

    /** Those that own any slot. */
    int zonesInUse() {
        return zonesInUse;
    }

    void addOwned(int zone, int change) {
        zonesInUse += Integer.signum(ownedSlots[zone] + change) - Integer.signum(ownedSlots[zone]);
        ownedSlots[zone] = (char) (ownedSlots[zone] + change);
        dirtyKeys.set(zone / ZONES_PER_KEY);
    }

    /** Notes whether the zone has free slots that still take up disk space. */
    void setUnpunched(int zone, boolean value) {
        unpunched.set(zone, value);
        dirtyKeys.set(zone / ZONES_PER_KEY);
    }

    BitSet unpunched() {
        return (BitSet) unpunched.clone();
    }

    void save(Changes changes) {
        dirtyKeys.stream().forEach(key -> {
            ByteBuffer entries = ByteBuffer.allocate(ZONES_PER_KEY * Character.BYTES);
            for (int zone = key * ZONES_PER_KEY; entries.hasRemaining(); zone++) {
                entries.putChar((char) (ownedSlots[zone] | (unpunched.get(zone) ? UNPUNCHED : 0)));
            }
            changes.put(Keys.of(Keys.ZONE_SUMMARY, key), entries.array());
        });
        dirtyKeys.clear();
    }
}
