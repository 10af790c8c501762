package io.blocklane.internal.server.store.device;

import io.blocklane.internal.os.BufferSlice;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Stores the {@link Watermark} in its own file, outside the logs that it describes. Safe for any thread.
 *
 * <p>The file holds three copies, one block each. The first is written after every sync of the journal and is not
 * synced itself, which is enough to survive a process crash. {@link #sync} alternates between the other two, so power
 * loss always leaves one of them intact.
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
        // The previous process may have crashed between writing a copy and syncing it.
        device.sync();
        Optional<Watermark> first = readCopy(device, FIRST_COPY);
        Optional<Watermark> second = readCopy(device, SECOND_COPY);
        boolean firstIsNewer =
                first.isPresent() && first.get().max(second.orElse(first.get())).equals(first.get());
        nextCopy = firstIsNewer ? SECOND_COPY : FIRST_COPY;
        // Allocate the block now, so that a full disk fails the start rather than a later write.
        write(UNSYNCED_COPY, start);
    }

    /** Returns the highest watermark among the intact copies, or empty if no copy is intact. */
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

    /**
     * Raises the journal's part of the watermark. Call this after a journal sync, and before acknowledging any write
     * that relies on that sync.
     */
    public synchronized void raiseJournal(long logged, long durableSequence) throws IOException {
        Watermark next = current.withJournal(logged, durableSequence);
        if (!next.equals(current)) {
            write(UNSYNCED_COPY, next);
            current = next;
        }
    }

    /** Raises the metadata version in memory. {@link #sync} makes it durable. */
    public synchronized void raiseMetadata(long version) {
        current = current.withMetadata(version);
    }

    /**
     * Makes the watermark durable, without blocking the journal's syncs. A failure is permanent, because the kernel
     * reports it only once.
     */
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

    /** Erases all copies. Use this only after an admin has accepted a loss. */
    public static void erase(SlotDevice device) throws IOException {
        for (int copy : List.of(UNSYNCED_COPY, FIRST_COPY, SECOND_COPY)) {
            device.write(copy, 1, BufferSlice.allocate(Block.SIZE), 0);
        }
        device.sync();
    }
}
