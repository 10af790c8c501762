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
 */
public final class JournalLog {
    public static final int FILES = 2;

    /** The file is zero-filled this many blocks ahead, so that few syncs find that it has grown. */
    private static final int GROWTH_BLOCKS = 256;

    private static final BufferSlice ZEROS = BufferSlice.allocate(Block.SIZE);
    private static final ByteBuffer NO_RECORDS = ByteBuffer.allocate(0);

    private final SlotDevice device;
    private final Runnable makeRoom;
    /**
     * The write buffer. It starts with the block in which the next frame begins, so that only whole blocks are written:
     * a partial write could make the kernel read the block first.
     */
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
    public synchronized long switchFile() {
        if (position > 0) {
            file = 1 - file;
            position = 0;
        }
        return nextNumber;
    }

    /** Appends an empty frame to record that the payload of every change up to {@code sequence} is on disk. */
    synchronized void appendDurableSequence(long sequence) throws IOException {
        durableSequence = sequence;
        append(NO_RECORDS, 0);
    }

    /** Appends a frame. On return it survives a process crash; after {@link #sync}, it survives power loss too. */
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
