package io.blocklane.internal.server.cluster.replica;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.volume.BlockingIo;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.Volumes;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongPredicate;
import org.apache.ratis.thirdparty.com.google.protobuf.ByteString;

/**
 * The writes and discards of whole blocks that make up one log entry. No record depends on a block's old content, so a
 * replica may replay a batch over any later state.
 */
public final class BlockBatch {
    private static final int KIND = 0;
    private static final int VOLUME = 1;
    private static final int OFFSET = 9;
    private static final int LENGTH = 17;
    private static final int PAYLOAD = 21;
    private static final byte WRITE = 'W';
    private static final byte HOLE = 'H';

    private static final int FULL_BYTES = Volume.MAX_TRANSFER;
    private static final int FULL_RECORDS = 256;
    /**
     * Leaves room for one more request in a nearly full batch, even if each of that request's blocks needs a record of
     * its own.
     */
    static final int CAPACITY =
            FULL_BYTES + (Volume.MAX_TRANSFER / Volume.PHYSICAL_BLOCK + 2) * (PAYLOAD + Volume.PHYSICAL_BLOCK);

    private final BufferSlice memory = BufferSlice.allocate(CAPACITY);
    private final ByteBuffer bytes = memory.buffer();
    private final List<VolumeIo> requests = new ArrayList<>();
    private final AtomicInteger unanswered = new AtomicInteger();
    private final Semaphore answered = new Semaphore(0);
    private int length;
    private int count;

    public void clear() {
        length = 0;
        count = 0;
    }

    public boolean isFull() {
        return isFull(length, count);
    }

    public static boolean isFull(long bytes, int records) {
        return bytes >= FULL_BYTES || records >= FULL_RECORDS;
    }

    public int length() {
        return length;
    }

    public void truncate(int earlierLength) {
        length = earlierLength;
    }

    public void addWrite(long volume, long offset, ByteBuffer source, int index, int bytesToWrite) {
        memory.put(length + PAYLOAD, source, index, bytesToWrite);
        add(WRITE, volume, offset, bytesToWrite);
    }

    public void addHole(long volume, long offset, int bytesToDiscard) {
        add(HOLE, volume, offset, bytesToDiscard);
    }

    private void add(byte kind, long volume, long offset, int extent) {
        bytes.put(length + KIND, kind)
                .putLong(length + VOLUME, volume)
                .putLong(length + OFFSET, offset)
                .putInt(length + LENGTH, extent);
        length = after(length);
        count++;
    }

    private int after(int record) {
        return record + PAYLOAD + (bytes.get(record + KIND) == WRITE ? bytes.getInt(record + LENGTH) : 0);
    }

    /** Copies a block's content as this batch leaves it. Returns false if the batch does not touch the block. */
    public boolean copyBlock(long volume, long offset, int blockBytes, BufferSlice into) {
        boolean found = false;
        for (int record = 0; record < length; record = after(record)) {
            long skip = offset - bytes.getLong(record + OFFSET);
            if (bytes.getLong(record + VOLUME) == volume && skip >= 0 && skip < bytes.getInt(record + LENGTH)) {
                found = true;
                if (bytes.get(record + KIND) == WRITE) {
                    into.put(0, memory, record + PAYLOAD + (int) skip, blockBytes);
                } else {
                    into.zero(0, blockBytes);
                }
            }
        }
        return found;
    }

    /** The ranges that a batch changes. They outlive the batch, which is used again. */
    public static final class Extents {
        private record Extent(long volume, long offset, int length) {}

        private final List<Extent> all = new ArrayList<>();

        public boolean overlap(long volume, long offset, int length) {
            for (Extent extent : all) {
                if (extent.volume() == volume
                        && extent.offset() < offset + length
                        && offset < extent.offset() + extent.length()) {
                    return true;
                }
            }
            return false;
        }
    }

    public Extents extents() {
        Extents extents = new Extents();
        for (int record = 0; record < length; record = after(record)) {
            extents.all.add(new Extents.Extent(
                    bytes.getLong(record + VOLUME), bytes.getLong(record + OFFSET), bytes.getInt(record + LENGTH)));
        }
        return extents;
    }

    ByteBuffer records() {
        return memory.slice(0, length);
    }

    void load(ByteString records) {
        length = records.size();
        records.copyTo(records());
    }

    /**
     * Applies the batch, and returns once all of it is visible in the store. A record that lies outside its volume is
     * skipped, as it is on every replica: failing on it would stop the whole group for good.
     *
     * @param takesWrites tells whether an id is that of an existing, writable volume
     */
    public void applyTo(Volumes store, LongPredicate takesWrites) throws IOException {
        int used = 0;
        for (int record = 0; record < length; record = after(record)) {
            long id = bytes.getLong(record + VOLUME);
            Volume volume = takesWrites.test(id)
                    ? store.find(id).orElseThrow(() -> new IOException("its store lacks volume " + id))
                    : null;
            if (volume != null
                    && bytes.getLong(record + OFFSET) + bytes.getInt(record + LENGTH)
                            <= volume.spec().size()) {
                prepare(request(used++), record, volume);
            }
        }
        unanswered.set(used);
        for (int i = 0; i < used; i++) {
            requests.get(i).volume().submit(requests.get(i));
        }
        answered.acquireUninterruptibly(used == 0 ? 0 : 1);
        for (int i = 0; i < used; i++) {
            BlockingIo.requireSuccess(requests.get(i));
        }
    }

    private void prepare(VolumeIo io, int record, Volume volume) {
        io.data().moveTo(record + PAYLOAD, after(record) - record - PAYLOAD);
        io.prepare(
                volume,
                bytes.get(record + KIND) == WRITE ? VolumeIo.Op.WRITE : VolumeIo.Op.DISCARD,
                bytes.getLong(record + OFFSET),
                bytes.getInt(record + LENGTH),
                false);
    }

    private VolumeIo request(int index) {
        if (index == requests.size()) {
            requests.add(new VolumeIo(new BufferSlice(bytes), () -> {
                if (unanswered.decrementAndGet() == 0) {
                    answered.release();
                }
            }));
        }
        return requests.get(index);
    }
}
