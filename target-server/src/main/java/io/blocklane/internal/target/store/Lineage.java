package io.blocklane.internal.target.store;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.Set;

/**
 * The epochs whose writes a volume sees: the one it writes to, and that one's ancestors.
 *
 * @param family the tree of epochs, which a volume shares with its snapshots and clones
 * @param headBirth the first sequence number that belongs to the head epoch
 */
record Lineage(long family, long head, long headBirth, Set<Long> epochs) {
    private static final long NO_PARENT = 0;
    private static final long ROOT = 1;

    static Lineage root(long family, long birth, Changes changes) {
        putEpoch(changes, family, ROOT, NO_PARENT, birth);
        return new Lineage(family, ROOT, birth, Set.of(ROOT));
    }

    static void putEpoch(Changes changes, long family, long epoch, long parent, long birth) {
        changes.put(
                Keys.of(Keys.EPOCH, family, epoch),
                ByteBuffer.allocate(2 * Long.BYTES)
                        .putLong(parent)
                        .putLong(birth)
                        .array());
    }

    static Lineage load(Metadata metadata, long family, long head) throws IOException {
        Set<Long> epochs = new HashSet<>();
        long headBirth = 0;
        for (long epoch = head; epoch != NO_PARENT; ) {
            byte[] value = metadata.get(Keys.of(Keys.EPOCH, family, epoch));
            if (value == null || !epochs.add(epoch)) {
                throw new IOException("the metadata is inconsistent at epoch " + epoch + " of family " + family);
            }
            ByteBuffer stored = ByteBuffer.wrap(value);
            epoch = stored.getLong();
            headBirth = Math.max(headBirth, stored.getLong());
        }
        return new Lineage(family, head, headBirth, Set.copyOf(epochs));
    }

    boolean includes(long epoch) {
        return epochs.contains(epoch);
    }
}
