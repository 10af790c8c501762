package io.blocklane.internal.server.store;

import java.nio.ByteBuffer;

/**
 * How far a store's logs are known to have reached the disk. Each figure only rises, and only after the sync that it
 * speaks of. So a log that ends below its watermark is damaged, whereas one that power loss has torn ends at or above it.
 *
 * @param store a random number that tells this store's files from another's
 * @param metadataVersion the number of writes to the metadata
 * @param logged the sequence number of the last journal record
 * @param mark the payload of every change up to this sequence number is in the slot files
 */
record Watermark(long store, long metadataVersion, long logged, long mark) {
    static final int BYTES = 4 * Long.BYTES;

    static Watermark decode(ByteBuffer bytes) {
        return new Watermark(bytes.getLong(), bytes.getLong(), bytes.getLong(), bytes.getLong());
    }

    byte[] encode() {
        return ByteBuffer.allocate(BYTES)
                .putLong(store)
                .putLong(metadataVersion)
                .putLong(logged)
                .putLong(mark)
                .array();
    }

    Watermark withMetadata(long version) {
        return new Watermark(store, Math.max(metadataVersion, version), logged, mark);
    }

    Watermark withJournal(long nextLogged, long nextMark) {
        return new Watermark(store, metadataVersion, Math.max(logged, nextLogged), Math.max(mark, nextMark));
    }

    Watermark max(Watermark other) {
        return withMetadata(other.metadataVersion).withJournal(other.logged, other.mark);
    }
}
