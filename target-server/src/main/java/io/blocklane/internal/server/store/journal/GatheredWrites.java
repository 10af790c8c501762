package io.blocklane.internal.server.store.journal;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.device.SlotDevice;
import io.blocklane.internal.server.store.device.SlotFiles;
import java.io.IOException;

/** Write coalescing: buffers a batch's small writes, so that writes to adjacent slots take one system call. */
final class GatheredWrites {
    /** Up to this many blocks, copying a write into the buffer costs less than a system call. */
    private static final int MAX_RUN = 4;

    private static final int CAPACITY = 128;

    private final SlotDevice device;
    private final BufferSlice payload = BufferSlice.allocate(CAPACITY * Block.SIZE);
    private final long[] slots = new long[CAPACITY];
    private int size;

    GatheredWrites(SlotDevice device) {
        this.device = device;
    }

    /**
     * Writes or buffers the payload. {@code from} may be reused at once, but the slots may lag until {@link #finish}.
     */
    void write(long slot, int count, BufferSlice from, int at) throws IOException {
        if (count > MAX_RUN || size + count > CAPACITY) {
            device.write(slot, count, from, at);
            return;
        }
        payload.put(size * Block.SIZE, from, at, count * Block.SIZE);
        for (int i = 0; i < count; i++) {
            slots[size++] = slot + i;
        }
    }

    int size() {
        return size;
    }

    /**
     * Drops the blocks buffered since {@link #size} was {@code earlierSize}, because their slots may be reallocated.
     */
    void truncate(int earlierSize) {
        size = earlierSize;
    }

    void finish() throws IOException {
        int total = size;
        size = 0;
        for (int first = 0, end = 1; first < total; end++) {
            if (end == total || !SlotFiles.follows(slots[end], slots[end - 1])) {
                device.write(slots[first], end - first, payload, first * Block.SIZE);
                first = end;
            }
        }
    }
}
