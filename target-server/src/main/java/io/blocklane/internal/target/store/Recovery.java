package io.blocklane.internal.target.store;

import io.blocklane.internal.os.Window;
import io.blocklane.internal.target.volume.Volume;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Replays the journal over the last checkpoint, and leaves a new one: the next crash may come at once. */
final class Recovery {
    private static final Logger LOG = LoggerFactory.getLogger(Recovery.class);

    private final Metadata metadata;
    private final SlotDevice slots;
    private final StoreState state;
    private final Window payload = Window.allocate(Volume.MAX_TRANSFER);
    private final long mark;
    private long lastSequence;
    private int kept;
    private int rejected;

    private Recovery(Metadata metadata, SlotDevice slots, StoreState state) throws IOException {
        this.metadata = metadata;
        this.slots = slots;
        this.state = state;
        mark = metadata.getNumber(Keys.MARK);
        lastSequence = Math.max(mark, metadata.getNumber(Keys.CHECKPOINT));
    }

    /** Returns the last sequence number in use. */
    static long run(Metadata metadata, SlotDevice slots, StoreState state) throws IOException {
        return new Recovery(metadata, slots, state).run();
    }

    private long run() throws IOException {
        metadata.scan(Keys.of(Keys.JOURNAL), Keys.end(Keys.JOURNAL), (key, batch) -> {
            JournalRecord record = new JournalRecord(ByteBuffer.wrap(batch));
            for (int at = 0; at < batch.length; at = record.end()) {
                replay(record.at(at));
            }
            return true;
        });
        if (kept + rejected > 0) {
            slots.sync();
            metadata.write(state.checkpoint(lastSequence));
            LOG.info(
                    "Recovered {} journal records, and dropped {} whose unflushed payload never reached the disk",
                    kept,
                    rejected);
        }
        // What the last process wrote and we now build on may be in the page cache only.
        metadata.sync();
        state.clock().finish();
        state.allocator().freeRetired(lastSequence);
        return lastSequence;
    }

    private void replay(JournalRecord record) throws IOException {
        lastSequence = Math.max(lastSequence, record.sequence());
        StoredVolume volume = state.volumes().get(record.volume());
        if (volume == null) {
            throw new IOException(
                    "the metadata is inconsistent: the journal names the unknown volume " + record.volume());
        }
        // A record up to the mark is trusted, and its slots may hold a later record's payload by now.
        if (record.sequence() <= mark || restorePayload(record)) {
            state.map().apply(volume, record);
            kept++;
        } else {
            rejected++;
        }
    }

    private boolean restorePayload(JournalRecord record) throws IOException {
        switch (record.kind()) {
            case HOLE -> {
                return true;
            }
            case INLINE -> record.copyInlinePayload(payload);
            case STORED -> {
                slots.read(record.firstSlot(), record.count(), payload, 0);
                if (!record.describes(payload)) {
                    return false;
                }
            }
        }
        // Written even if it was just read: after a failed fsync, the cache holds clean pages that the disk does not.
        slots.write(record.firstSlot(), record.count(), payload, 0);
        return true;
    }
}
