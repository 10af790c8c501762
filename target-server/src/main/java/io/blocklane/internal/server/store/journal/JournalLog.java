package io.blocklane.internal.server.store.journal;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.device.NoSpaceException;
import io.blocklane.internal.server.store.device.SlotDevice;
import io.blocklane.internal.server.store.device.SlotFiles;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.SecureRandom;
import org.jspecify.annotations.Nullable;

/**
 * The write-ahead log on disk: a sequence of frames in two files, which alternate at each checkpoint. The files are
 * overwritten in place, because syncing a file that has grown costs twice as much.
 *
 * <p>Stale bytes, including hosts' old payload, therefore follow the last frame. They cannot be mistaken for the next
 * frame, because frame numbers start at a random value that no host learns. Any thread may append and sync.
 *
 * <p>A frame reaches the disk in one of two ways. {@link #append} writes it to the page cache, where it survives a
 * crash of the process, and a later sync flushes the file. {@link #appendForSync} leaves it in memory if nothing in the
 * page cache awaits a flush, and the sync then writes it straight to the disk, which is faster.
 */
public final class JournalLog {
    public static final int FILES = 2;

    /** The file is zero-filled this many blocks ahead, so that few syncs find that it has grown. */
    private static final int GROWTH_BLOCKS = 256;

    /** The most that is left in memory for a sync to write. */
    private static final int MAX_DEFERRED_BYTES = 256 * 1024;

    private static final BufferSlice ZEROS = BufferSlice.allocate(Block.SIZE);
    private static final ByteBuffer NO_RECORDS = ByteBuffer.allocate(0);

    private final SlotDevice device;
    private final Runnable makeRoom;
    /**
     * The write buffer. It starts with the block in which the first unwritten frame begins, so that only whole blocks
     * are written: a partial write could make the kernel read the block first.
     */
    private final BufferSlice blocks =
            BufferSlice.allocate(MAX_DEFERRED_BYTES + JournalFrame.MAX_BYTES + 2 * Block.SIZE);

    private final JournalFrame frame = new JournalFrame(blocks);

    private final long[] zeroedBlocks = new long[FILES];
    private final Object syncing = new Object();

    /**
     * Held for every write to the files, because the kernel does not order a direct write with a buffered one. It is
     * taken after {@link #syncing} and before this object's monitor, which guards the buffer and the positions.
     */
    private final Object writing = new Object();

    /** A direct write works from this copy, so that frames can be added meanwhile. */
    private final BufferSlice outgoing;

    private long nextNumber = new SecureRandom().nextLong();
    private long durableSequence;
    private int file;
    /** Where the next frame will begin, and up to where the frames have been written. */
    private long position;

    private long written;

    /** Whether the page cache holds writes that no sync has begun to flush. */
    private boolean cached = true;

    private @Nullable IOException failedSync;

    /**
     * Why a direct write has failed. Its frames may be in neither the file nor the page cache, and replay would not get
     * past that gap, so {@link #append} must fail too. Guarded by {@link #writing}.
     */
    private @Nullable IOException lostFrames;

    /** @param makeRoom frees disk space when a file cannot grow */
    public JournalLog(SlotDevice device, Runnable makeRoom) {
        this.device = device;
        this.makeRoom = makeRoom;
        outgoing = BufferSlice.allocateAligned(device.canWriteThrough() ? MAX_DEFERRED_BYTES : 0);
    }

    /** Creates the journal files that are missing. Afterwards, start-up treats a missing file as damage. */
    public static void createFiles(SlotDevice device) throws IOException {
        for (int file = 0; file < FILES; file++) {
            if (device.length(file).isEmpty()) {
                device.write(slot(file, 0), 1, ZEROS, 0);
            }
        }
        device.sync();
    }

    /**
     * Switches to the other file, to overwrite it. The last durable checkpoint must cover all of that file's frames.
     *
     * @return the number of the next frame, from which recovery starts once the new checkpoint is durable
     */
    public long switchFile() throws IOException {
        synchronized (writing) {
            synchronized (this) {
                if (position > 0) {
                    writeToCache(position);
                    file = 1 - file;
                    position = 0;
                    written = 0;
                }
                return nextNumber;
            }
        }
    }

    /** Appends an empty frame to record that the payload of every change up to {@code sequence} is on disk. */
    void appendDurableSequence(long sequence) throws IOException {
        synchronized (this) {
            durableSequence = sequence;
        }
        appendForSync(NO_RECORDS, 0);
    }

    /** Appends a frame. On return it survives a process crash; after {@link #sync}, it survives power loss too. */
    void append(ByteBuffer records, int length) throws IOException {
        synchronized (writing) {
            if (lostFrames != null) {
                throw lostFrames;
            }
            synchronized (this) {
                long end = fillNextFrame(records, length);
                try {
                    writeToCache(end);
                } catch (IOException e) {
                    // The deferred frames share a block with this one, and would otherwise take it to the disk.
                    blocks.zero((int) (position - bufferStart()), JournalFrame.HEADER_BYTES);
                    throw e;
                }
                nextNumber++;
                position = end;
            }
        }
    }

    /** Appends a frame that need not survive a process crash before the next {@link #sync}. */
    void appendForSync(ByteBuffer records, int length) throws IOException {
        if (!tryDefer(records, length)) {
            append(records, length);
        }
    }

    /**
     * Defers a frame only if the journal file already has space for it. Otherwise a full disk would show only at the
     * sync, which is too late to refuse the batch.
     */
    private synchronized boolean tryDefer(ByteBuffer records, int length) {
        long end = position + JournalFrame.HEADER_BYTES + length;
        if (cached || end - bufferStart() > outgoing.length() || end > zeroedBlocks[file] * Block.SIZE) {
            return false;
        }
        position = fillNextFrame(records, length);
        nextNumber++;
        return true;
    }

    /** Returns the position at which the frame ends. */
    private long fillNextFrame(ByteBuffer records, int length) {
        frame.at((int) (position - bufferStart())).fill(nextNumber, durableSequence, records, length);
        return position + frame.size();
    }

    /** The position in the file of the buffer's first byte. */
    private long bufferStart() {
        return written - Block.offsetIn(written);
    }

    private void writeToCache(long end) throws IOException {
        if (end == written) {
            return;
        }
        cached = true;
        int count = Block.covering((int) (end - bufferStart()));
        try {
            write(Block.containing(written), count);
        } catch (NoSpaceException e) {
            makeRoom.run();
            write(Block.containing(written), count);
        }
        markWritten(end);
    }

    /** Moves the last block, which the next frame will continue, to the start of the buffer. */
    private void markWritten(long end) {
        int lastBlock = (int) (end - Block.offsetIn(end) - bufferStart());
        if (lastBlock > 0) {
            blocks.put(0, blocks, lastBlock, Block.offsetIn(end));
        }
        written = end;
    }

    private void write(long block, int count) throws IOException {
        if (block + count > zeroedBlocks[file]) {
            // Write one block per call. The kernel caches what one call writes as one unit, and each later sync would
            // process that whole unit.
            while (zeroedBlocks[file] < block + count + GROWTH_BLOCKS) {
                device.write(slot(file, zeroedBlocks[file]), 1, ZEROS, 0);
                zeroedBlocks[file]++;
            }
        }
        device.write(slot(file, block), count, blocks, 0);
    }

    /**
     * Syncs the log. Syncs are serialized and a failure is permanent, because the kernel reports it to one caller only.
     */
    void sync() throws IOException {
        synchronized (syncing) {
            if (failedSync != null) {
                throw failedSync;
            }
            try {
                if (!tryWriteThrough()) {
                    device.sync();
                }
            } catch (NoSpaceException e) {
                // Only a write to the page cache throws this. Nothing has been synced yet, and the frames are still
                // here.
                throw e;
            } catch (IOException e) {
                failedSync = e;
                throw e;
            }
        }
    }

    /**
     * Writes the deferred frames straight to the disk, and returns true. If the page cache needs a flush anyway, they
     * are written there instead.
     */
    private boolean tryWriteThrough() throws IOException {
        synchronized (writing) {
            long firstSlot;
            int count;
            synchronized (this) {
                if (cached) {
                    writeToCache(position);
                    cached = false;
                    return false;
                }
                if (written == position) {
                    return true;
                }
                firstSlot = slot(file, Block.containing(written));
                count = Block.covering((int) (position - bufferStart()));
                outgoing.put(0, blocks, 0, count * Block.SIZE);
                markWritten(position);
            }
            try {
                device.writeThrough(firstSlot, count, outgoing);
            } catch (IOException e) {
                lostFrames = e;
                throw e;
            }
            return true;
        }
    }

    public static long slot(int file, long block) {
        return file * SlotFiles.SLOTS_PER_FILE + block;
    }
}
