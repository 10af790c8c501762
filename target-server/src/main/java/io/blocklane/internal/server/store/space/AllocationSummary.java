package io.blocklane.internal.server.store.space;

import io.blocklane.internal.server.store.metadata.Keys;
import io.blocklane.internal.server.store.metadata.Metadata;
import io.blocklane.internal.server.store.metadata.MetadataBatch;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.BitSet;

/**
 * Two bytes for each allocation group: its count of owned slots, and whether it has space to punch. This summary is the
 * only part of the free-space map that the allocator reads at start-up.
 */
public final class AllocationSummary {
    private static final int GROUPS_PER_KEY = 2048;
    private static final int UNPUNCHED = 0x8000;

    private final BitSet dirtyKeys = new BitSet();
    private final BitSet unpunched = new BitSet();
    private char[] ownedSlots = new char[0];
    private int groupsInUse;

    AllocationSummary() {}

    AllocationSummary(Metadata metadata) throws IOException {
        metadata.scan(Keys.of(Keys.ALLOCATION_SUMMARY), Keys.end(Keys.ALLOCATION_SUMMARY), (key, value) -> {
            int first = (int) Keys.number(key, 0) * GROUPS_PER_KEY;
            cover(first);
            ByteBuffer entries = ByteBuffer.wrap(value);
            for (int group = first; entries.hasRemaining(); group++) {
                char entry = entries.getChar();
                ownedSlots[group] = (char) (entry & ~UNPUNCHED);
                groupsInUse += Integer.signum(ownedSlots[group]);
                unpunched.set(group, (entry & UNPUNCHED) != 0);
            }
            return true;
        });
    }

    /** The number of groups that the summary covers. All groups with a higher index are empty. */
    int size() {
        return ownedSlots.length;
    }

    void cover(int group) {
        if (group >= ownedSlots.length) {
            ownedSlots = Arrays.copyOf(ownedSlots, (group / GROUPS_PER_KEY + 1) * GROUPS_PER_KEY);
        }
    }

    int owned(int group) {
        return ownedSlots[group];
    }

    /** The number of groups that have at least one owned slot. */
    int groupsInUse() {
        return groupsInUse;
    }

    void addOwned(int group, int change) {
        groupsInUse += Integer.signum(ownedSlots[group] + change) - Integer.signum(ownedSlots[group]);
        ownedSlots[group] = (char) (ownedSlots[group] + change);
        dirtyKeys.set(group / GROUPS_PER_KEY);
    }

    /** Notes whether the group has free slots that still take up disk space. */
    void setUnpunched(int group, boolean value) {
        unpunched.set(group, value);
        dirtyKeys.set(group / GROUPS_PER_KEY);
    }

    BitSet unpunched() {
        return (BitSet) unpunched.clone();
    }

    void save(MetadataBatch changes) {
        dirtyKeys.stream().forEach(key -> {
            ByteBuffer entries = ByteBuffer.allocate(GROUPS_PER_KEY * Character.BYTES);
            for (int group = key * GROUPS_PER_KEY; entries.hasRemaining(); group++) {
                entries.putChar((char) (ownedSlots[group] | (unpunched.get(group) ? UNPUNCHED : 0)));
            }
            changes.put(Keys.of(Keys.ALLOCATION_SUMMARY, key), entries.array());
        });
        dirtyKeys.clear();
    }
}
