package io.blocklane.internal.server.store.device;

import io.blocklane.internal.os.BufferSlice;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the {@link Watermark} outside the logs that it vouches for. Any thread may use it.
 *
 * <p>The file has three copies, a block each. The first is written after every sync of the journal and is not synced
 * itself, which is enough to survive the death of the process. The other two take turns at {@link #sync}, so power loss
 * always leaves one of them whole.
 */
public final class WatermarkFile {
    private static final int UNSYNCED_COPY = 0;
    private static final int FIRST_COPY = 1;
    private static final int SECOND_COPY = 2;
    private static final int CHECKSUM = Watermark.BYTES;

    private final SlotDevice device;
    private final BufferSlice block = BufferSlice.allocate(Block.SIZE);
    private final Object syncing = new Object();
    private volatile Watermark current;
    private volatile @Nullable Watermark synced;
    private int nextCopy;
    private @Nullable IOException failedSync;

    public WatermarkFile(SlotDevice device, Watermark start) throws IOException {
        this.device = device;
        current = start;
        // The process before may have died between a write and its sync.
        device.sync();
        Optional<Watermark> first = readCopy(device, FIRST_COPY);
        Optional<Watermark> second = readCopy(device, SECOND_COPY);
        boolean firstIsNewer =
                first.isPresent() && first.get().max(second.orElse(first.get())).equals(first.get());
        nextCopy = firstIsNewer ? SECOND_COPY : FIRST_COPY;
        // Takes the space now, while a full disk can still fail the start and not a write.
        write(UNSYNCED_COPY, start);
    }

    /** The highest of the copies that are whole. */
    public static Optional<Watermark> read(SlotDevice device) {
        return Stream.of(UNSYNCED_COPY, FIRST_COPY, SECOND_COPY)
                .flatMap(copy -> readCopy(device, copy).stream())
                .reduce(Watermark::max);
    }

    private static Optional<Watermark> readCopy(SlotDevice device, int copy) {
        BufferSlice stored = BufferSlice.allocate(Block.SIZE);
        try {
            device.read(copy, 1, stored, 0);
        } catch (IOException e) {
            // A bad sector costs one copy, as a torn write does.
            return Optional.empty();
        }
        return stored.buffer().getInt(CHECKSUM) == stored.crc32c(0, Watermark.BYTES)
                ? Optional.of(Watermark.decode(stored.slice(0, Watermark.BYTES)))
                : Optional.empty();
    }

    public Watermark current() {
        return current;
    }

    public boolean isSynced() {
        return current.equals(synced);
    }

    /** Call it after the journal's sync, and before any write is acknowledged on the strength of that sync. */
    public synchronized void raiseJournal(long logged, long durableSequence) throws IOException {
        Watermark next = current.withJournal(logged, durableSequence);
        if (!next.equals(current)) {
            write(UNSYNCED_COPY, next);
            current = next;
        }
    }

    /** Only {@link #sync} writes it to the file. */
    public synchronized void raiseMetadata(long version) {
        current = current.withMetadata(version);
    }

    /** The journal's syncs go on meanwhile. A failure is final, since the kernel reports it only once. */
    public void sync() throws IOException {
        synchronized (syncing) {
            if (failedSync != null) {
                throw failedSync;
            }
            Watermark next = current;
            if (next.equals(synced)) {
                return;
            }
            write(nextCopy, next);
            try {
                device.sync();
            } catch (IOException e) {
                failedSync = e;
                throw e;
            }
            synced = next;
            nextCopy = nextCopy == FIRST_COPY ? SECOND_COPY : FIRST_COPY;
        }
    }

    private synchronized void write(int copy, Watermark watermark) throws IOException {
        block.put(0, ByteBuffer.wrap(watermark.encode()), 0, Watermark.BYTES);
        block.buffer().putInt(CHECKSUM, block.crc32c(0, Watermark.BYTES));
        device.write(copy, 1, block, 0);
    }

    /** Only for a loss that has been accepted. */
    public static void erase(SlotDevice device) throws IOException {
        for (int copy : List.of(UNSYNCED_COPY, FIRST_COPY, SECOND_COPY)) {
            device.write(copy, 1, BufferSlice.allocate(Block.SIZE), 0);
        }
        device.sync();
    }
}
