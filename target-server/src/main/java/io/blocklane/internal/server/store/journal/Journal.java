package io.blocklane.internal.server.store.journal;

import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.device.NoSpaceException;
import io.blocklane.internal.server.store.device.WriteBehind;
import io.blocklane.internal.server.store.map.BlockMap;
import io.blocklane.internal.server.store.snapshot.StoredVolume;
import io.blocklane.internal.server.store.space.SlotAllocator;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * Builds batches of journal records, and commits them to the write-ahead log ({@link JournalLog}) and the block map.
 *
 * <p>A <em>change</em> is the set of records of one request, which share a sequence number. Its payload is in newly
 * taken slots or, if it is inline, in the records, so live data is never overwritten. Readers see nothing of a batch
 * until {@link #commit} has appended it to the log. A commit does not sync: the {@link Syncer} does that.
 *
 * <p>Writer thread only, except for {@link #committedSequence} and {@link #setMinimumSequence}.
 */
public final class Journal {
    private final JournalLog log;
    private final WriteBehind writeBehind;
    private final SlotAllocator allocator;
    private final BlockMap map;
    private final ByteBuffer batch = ByteBuffer.allocateDirect(JournalFrame.MAX_RECORD_BYTES);
    private final JournalRecord record = new JournalRecord(batch);
    private final List<StoredVolume> recordVolumes = new ArrayList<>();
    private volatile long committedSequence;
    private volatile long minimumSequence;
    private long sequence;
    private int length;
    private int inlineBlocks;
    private long loggedBytes;
    private long loggedBlocks;

    public Journal(JournalLog log, WriteBehind writeBehind, SlotAllocator allocator, BlockMap map, long lastSequence) {
        this.log = log;
        this.writeBehind = writeBehind;
        this.allocator = allocator;
        this.map = map;
        sequence = lastSequence;
        committedSequence = lastSequence;
    }

    /** The sequence number of the last change that is in the log. */
    public long committedSequence() {
        return committedSequence;
    }

    /** The total size of the batches committed since the store was opened. */
    public long loggedBytes() {
        return loggedBytes;
    }

    /** The number of payload blocks committed since the store was opened. */
    public long loggedBlocks() {
        return loggedBlocks;
    }

    /** Later changes get at least this number, so that a replica's sequence numbers can follow its log index. */
    public void setMinimumSequence(long minimum) {
        minimumSequence = minimum;
    }

    public boolean hasRoomFor(ChangeRecords change) {
        return length + change.length() <= batch.capacity();
    }

    /**
     * Whether the batch may get that many more blocks of inline payload, which {@link WriteBehind} may have to hold.
     */
    public boolean canInline(int blocks) {
        return !writeBehind.isUsed() || inlineBlocks + blocks <= writeBehind.room();
    }

    /** Adds the change to the batch, under the next sequence number. The batch takes over the change's slots. */
    public void add(StoredVolume volume, ChangeRecords change) {
        if (change.length() == 0) {
            return;
        }
        sequence = Math.max(sequence + 1, minimumSequence);
        batch.put(length, change.bytes(), 0, change.length());
        for (int end = length + change.length(); length < end; length = record.end()) {
            record.at(length).setSequence(sequence);
            recordVolumes.add(volume);
            inlineBlocks += record.kind() == JournalRecord.Kind.INLINE ? record.count() : 0;
        }
    }

    /** Whether a record in the batch covers any of the blocks, in which case the block map is out of date for them. */
    public boolean touches(StoredVolume volume, long first, long last) {
        for (int at = 0; at < length; at = record.end()) {
            record.at(at);
            if (record.volume() == volume.spec().id()
                    && record.firstBlock() <= last
                    && first < record.firstBlock() + record.count()) {
                return true;
            }
        }
        return false;
    }

    /**
     * Appends the batch to the log and applies it to the block map. On a full disk, drops the batch and throws.
     *
     * @param syncWillFollow true if every request in the batch waits for a sync
     */
    public void commit(boolean syncWillFollow) throws IOException {
        if (length == 0) {
            return;
        }
        try {
            if (syncWillFollow) {
                log.appendForSync(batch, length);
            } else {
                log.append(batch, length);
            }
        } catch (NoSpaceException e) {
            drop();
            throw e;
        }
        // This comes before the sequence number is published, so that a payload sync which covers it finds the blocks.
        if (inlineBlocks > 0 && writeBehind.isUsed()) {
            holdInlinePayload();
        }
        committedSequence = sequence;
        loggedBytes += JournalFrame.HEADER_BYTES + length;
        for (int at = 0, i = 0; at < length; at = record.end(), i++) {
            record.at(at).applyTo(map, recordVolumes.get(i));
            loggedBlocks += record.kind() == JournalRecord.Kind.HOLE ? 0 : record.count();
        }
        clear();
    }

    private void holdInlinePayload() {
        for (int at = 0; at < length; at = record.end()) {
            for (int i = 0; record.at(at).kind() == JournalRecord.Kind.INLINE && i < record.count(); i++) {
                writeBehind.add(
                        record.firstSlot() + i, record.sequence(), batch, record.inlinePayload() + i * Block.SIZE);
            }
        }
    }

    private void drop() throws IOException {
        for (int at = 0; at < length; at = record.end()) {
            if (record.at(at).kind() != JournalRecord.Kind.HOLE) {
                allocator.release(record.firstSlot(), record.count());
            }
        }
        sequence = committedSequence;
        clear();
    }

    /** Forgets the batch. Call this instead of {@link #commit} once the store has failed. */
    public void clear() {
        length = 0;
        inlineBlocks = 0;
        recordVolumes.clear();
    }
}
