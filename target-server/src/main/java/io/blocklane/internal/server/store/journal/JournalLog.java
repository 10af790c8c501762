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
 * Where the journal lies: frames, back to back, in two files that take turns from one checkpoint to the next. The files
 * are overwritten, since syncing one that has grown costs twice as much.
 *
 * <p>So hosts' old payload lies behind the last frame. It cannot pass for the next one, because frames are numbered
 * from a random start, which no host learns. Any thread may append and sync.
 */
public final class JournalLog {
    public static final int FILES = 2;

    /** Zeros are written this far ahead, so that few syncs meet a file that has grown. */
    private static final int GROWTH_BLOCKS = 256;

    private static final BufferSlice ZEROS = BufferSlice.allocate(Block.SIZE);
    private static final ByteBuffer NO_RECORDS = ByteBuffer.allocate(0);

    private final SlotDevice device;
    private final Runnable makeRoom;
    /** Starts with the block in which the next frame begins: writing part of a block might have to read it first. */
    private final BufferSlice blocks = BufferSlice.allocate(JournalFrame.MAX_BYTES + 2 * Block.SIZE);

    private final JournalFrame frame = new JournalFrame(blocks);

    private final long[] zeroedBlocks = new long[FILES];
    private final Object syncing = new Object();
    private long nextNumber = new SecureRandom().nextLong();
    private long durableSequence;
    private int file;
    private long position;
    private @Nullable IOException failedSync;

    /** @param makeRoom frees disk space when a file cannot grow */
    public JournalLog(SlotDevice device, Runnable makeRoom) {
        this.device = device;
        this.makeRoom = makeRoom;
    }

    /** Makes the files that are missing. From then on, a start takes a missing one for damage. */
    public static void createFiles(SlotDevice device) throws IOException {
        for (int file = 0; file < FILES; file++) {
            if (device.length(file).isEmpty()) {
                device.write(slot(file, 0), 1, ZEROS, 0);
            }
        }
        device.sync();
    }

    /**
     * Turns to the other file, which the last durable checkpoint has to cover.
     *
     * @return the number of the next frame, from which recovery starts once the new checkpoint is durable
     */
    public synchronized long turn() {
        if (position > 0) {
            file = 1 - file;
            position = 0;
        }
        return nextNumber;
    }

    /** Notes that the payload of every change up to {@code sequence} is on disk. */
    synchronized void appendDurableSequence(long sequence) throws IOException {
        durableSequence = sequence;
        append(NO_RECORDS, 0);
    }

    /** On return the frame survives the death of the process; after {@link #sync}, power loss too. */
    synchronized void append(ByteBuffer records, int length) throws IOException {
        int at = Block.offsetIn(position);
        frame.at(at).fill(nextNumber, durableSequence, records, length);
        int end = at + frame.size();
        try {
            write(Block.containing(position), Block.covering(end));
        } catch (NoSpaceException e) {
            makeRoom.run();
            write(Block.containing(position), Block.covering(end));
        }
        nextNumber++;
        position += frame.size();
        if (end >= Block.SIZE) {
            blocks.put(0, blocks, end - Block.offsetIn(end), Block.offsetIn(end));
        }
    }

    private void write(long block, int count) throws IOException {
        if (block + count > zeroedBlocks[file]) {
            // Block by block: the kernel caches what one call writes as one unit, and each sync would go over all of
            // it.
            while (zeroedBlocks[file] < block + count + GROWTH_BLOCKS) {
                device.write(slot(file, zeroedBlocks[file]), 1, ZEROS, 0);
                zeroedBlocks[file]++;
            }
        }
        device.write(slot(file, block), count, blocks, 0);
    }

    /** One at a time, and never after a failure: the kernel reports that to a single caller. */
    void sync() throws IOException {
        synchronized (syncing) {
            if (failedSync != null) {
                throw failedSync;
            }
            try {
                device.sync();
            } catch (IOException e) {
                failedSync = e;
                throw e;
            }
        }
    }

    static long slot(int file, long block) {
        return file * SlotFiles.SLOTS_PER_FILE + block;
    }
}
