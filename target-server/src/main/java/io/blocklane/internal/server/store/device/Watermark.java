package io.blocklane.internal.server.store.device;

import java.nio.ByteBuffer;

/**
 * The <em>watermark</em> records how far the journal and the metadata are known to have reached the disk. A log that
 * has lost its end looks like a shorter log, and the watermark tells the two apart. Each number only rises, and only
 * after the sync that it describes. So a log that ends below the watermark is damaged, whereas a log that power loss
 * has torn ends at or above it.
 *
 * @param store a random id that tells this store's files from another store's
 * @param metadataVersion the number of writes to the metadata
 * @param logged the sequence number of the last synced journal record
 * @param durableSequence the payload of every change up to this sequence number is in the slot files
 */
public record Watermark(long store, long metadataVersion, long logged, long durableSequence) {
    static final int BYTES = 4 * Long.BYTES;

    public static Watermark decode(ByteBuffer bytes) {
        return new Watermark(bytes.getLong(), bytes.getLong(), bytes.getLong(), bytes.getLong());
    }

    public byte[] encode() {
        return ByteBuffer.allocate(BYTES)
                .putLong(store)
                .putLong(metadataVersion)
                .putLong(logged)
                .putLong(durableSequence)
                .array();
    }

    public Watermark withMetadata(long version) {
        return new Watermark(store, Math.max(metadataVersion, version), logged, durableSequence);
    }

    Watermark withJournal(long nextLogged, long nextDurable) {
        return new Watermark(
                store, metadataVersion, Math.max(logged, nextLogged), Math.max(durableSequence, nextDurable));
    }

    public Watermark max(Watermark other) {
        return withMetadata(other.metadataVersion).withJournal(other.logged, other.durableSequence);
    }
}
