package io.blocklane.internal.server.store.journal;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.common.Invariant;
import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.device.NoSpaceException;
import io.blocklane.internal.server.store.device.SlotDevice;
import io.blocklane.internal.server.store.journal.JournalRecord.Kind;
import io.blocklane.internal.server.store.map.BlockMap;
import io.blocklane.internal.server.store.snapshot.StoredVolume;
import io.blocklane.internal.server.store.space.SlotAllocator;
import io.blocklane.internal.server.volume.Volume;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * Builds batches of journal records, and commits them to the write-ahead log ({@link JournalLog}) and the block map.
 *
 * <p>A <em>change</em> is the set of records of one request, which share a sequence number. Staging a change allocates
 * free slots for its payload, so live data is never overwritten. Readers see nothing of a batch until {@link #commit}
 * has appended it to the log. A commit does not sync: the {@link Syncer} does that.
 *
 * <p>Writer thread only, except for {@link #committedSequence}, {@link #loggedSequence} and {@link #numberFrom}.
 */
public final class Journal {
    /** Up to this size, a durable write carries its payload in the log, and costs one sync instead of two. */
    public static final int MAX_INLINE_BYTES = 16 * 1024;

    private static final int MAX_BLOCKS = Volume.MAX_TRANSFER / Block.SIZE;
    private static final int MAX_CHANGE_BYTES =
            (MAX_BLOCKS + 2) * JournalRecord.MAX_BYTES_PER_BLOCK + MAX_INLINE_BYTES + 2 * Block.SIZE;
    private static final int CAPACITY = JournalFrame.MAX_RECORD_BYTES;
    private static final int ZERO_CHECKSUM = BufferSlice.allocate(Block.SIZE).crc32c(0, Block.SIZE);

    private final JournalLog log;
    private final GatheredWrites slots;
    private final SlotAllocator allocator;
    private final BlockMap map;
    private final ByteBuffer batch = ByteBuffer.allocateDirect(CAPACITY);

    private final JournalRecord record = new JournalRecord(batch);
    private final List<StoredVolume> recordVolumes = new ArrayList<>();
    private final int[] checksums = new int[MAX_BLOCKS];
    private volatile long committedSequence;
    private volatile long loggedSequence;
    private volatile long leastSequence;
    private long sequence;
    private int length;
    private int changeStart;
    private int changeFirstRecord;
    private int changeFirstGathered;
    private long loggedBytes;
    private long loggedBlocks;

    public Journal(JournalLog log, SlotDevice slots, SlotAllocator allocator, BlockMap map, long lastSequence) {
        this.log = log;
        this.slots = new GatheredWrites(slots);
        this.allocator = allocator;
        this.map = map;
        sequence = lastSequence;
        committedSequence = lastSequence;
    }

    public long committedSequence() {
        return committedSequence;
    }

    /**
     * The sequence number of the last logged record. An abandoned change can leave {@link #committedSequence} higher.
     */
    long loggedSequence() {
        return loggedSequence;
    }

    /** The total size of the batches committed since the store was opened. */
    public long loggedBytes() {
        return loggedBytes;
    }

    /** The number of payload blocks committed since the store was opened. */
    public long loggedBlocks() {
        return loggedBlocks;
    }

    public boolean isFull() {
        return length > CAPACITY - MAX_CHANGE_BYTES;
    }

    public void numberFrom(long least) {
        leastSequence = least;
    }

    /** Starts a change: the records that share the next sequence number. */
    public void beginChange() {
        sequence = Math.max(sequence + 1, leastSequence);
        changeStart = length;
        changeFirstRecord = recordVolumes.size();
        changeFirstGathered = slots.size();
    }

    public void abandonChange() throws IOException {
        slots.truncate(changeFirstGathered);
        drop(changeStart, changeFirstRecord);
    }

    public void stageHole(StoredVolume volume, long block, int count) {
        length = record.at(length)
                .begin(Kind.HOLE, sequence, volume.spec().id(), block, count)
                .end();
        recordVolumes.add(volume);
    }

    /** Allocates slots for the blocks, writes the payload, and stages the records. Blocks of zeros become holes. */
    public void stageBlocks(StoredVolume volume, long block, int count, BufferSlice data, int at, boolean inline)
            throws IOException {
        for (int i = 0; i < count; i++) {
            checksums[i] = data.crc32c(at + i * Block.SIZE, Block.SIZE);
        }
        allocator.beginWrite(count);
        for (int done = 0; done < count; ) {
            boolean zero = isZero(data, at, done);
            int end = done + 1;
            while (end < count && isZero(data, at, end) == zero) {
                end++;
            }
            if (zero) {
                stageHole(volume, block + done, end - done);
                done = end;
            }
            while (done < end) {
                long slot = allocator.nextFree(end - done);
                int taken = allocator.take(slot, end - done);
                int payloadAt = at + done * Block.SIZE;
                record.at(length)
                        .begin(
                                inline ? Kind.INLINE : Kind.STORED,
                                sequence,
                                volume.spec().id(),
                                block + done,
                                taken)
                        .describePayload(slot, data, payloadAt, checksums, done);
                length = record.end();
                recordVolumes.add(volume);
                slots.write(slot, taken, data, payloadAt);
                done += taken;
            }
        }
    }

    private boolean isZero(BufferSlice data, int at, int block) {
        return checksums[block] == ZERO_CHECKSUM && data.isZero(at + block * Block.SIZE, Block.SIZE);
    }

    /** Whether a staged record covers any of the blocks, in which case the block map is out of date for them. */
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

    /** Appends the batch to the log and applies it to the block map. On a full disk, drops the batch and throws. */
    public void commit() throws IOException {
        if (length == 0) {
            return;
        }
        try {
            slots.finish();
            log.append(batch, length);
        } catch (NoSpaceException e) {
            drop(0, 0);
            sequence = committedSequence;
            throw e;
        }
        long last = 0;
        for (int at = 0; at < length; at = record.end()) {
            last = record.at(at).sequence();
        }
        Invariant.check(last > loggedSequence, "sequence numbers rise from one batch to the next");
        loggedSequence = last;
        committedSequence = sequence;
        loggedBytes += JournalFrame.HEADER_BYTES + length;
        for (int at = 0, i = 0; at < length; at = record.end(), i++) {
            record.at(at).applyTo(map, recordVolumes.get(i));
            loggedBlocks += record.kind() == Kind.HOLE ? 0 : record.count();
        }
        length = 0;
        recordVolumes.clear();
    }

    private void drop(int from, int firstRecord) throws IOException {
        for (int at = from; at < length; at = record.end()) {
            if (record.at(at).kind() != Kind.HOLE) {
                allocator.release(record.firstSlot(), record.count());
            }
        }
        length = from;
        recordVolumes.subList(firstRecord, recordVolumes.size()).clear();
    }
}
