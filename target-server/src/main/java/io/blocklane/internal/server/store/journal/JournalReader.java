package io.blocklane.internal.server.store.journal;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.device.SlotDevice;
import java.io.IOException;

/** Reads the frames that a {@link JournalLog} has left, in order. */
public final class JournalReader {
    private static final int WINDOW_BLOCKS = 2 * Block.covering(JournalFrame.MAX_BYTES);

    public interface Visitor {
        void visit(JournalFrame frame) throws IOException;
    }

    private final SlotDevice device;
    private final BufferSlice window = BufferSlice.allocate(WINDOW_BLOCKS * Block.SIZE);
    private final JournalFrame frame = new JournalFrame(window);
    private int lastFile = -1;
    private long lastEnd;

    public JournalReader(SlotDevice device) {
        this.device = device;
    }

    /** Visits the frames from number {@code first} on, and stops at the first frame that is missing or torn. */
    public void read(long first, Visitor visitor) throws IOException {
        load(0, 0);
        int file = frame.at(0).is(first) ? 0 : 1;
        load(1 - file, 0);
        long firstOfOther = frame.at(0).number();
        // Switch files at the other file's first frame, even if this file has a frame with the same number. A failed
        // append may have left that one behind.
        if (readFile(file, first, firstOfOther, visitor) == firstOfOther) {
            readFile(1 - file, firstOfOther, first - 1, visitor);
        }
    }

    /** After {@link #read}: describes the two places where the next frame could have been, one in each file. */
    public String describeEnd() {
        return lastFile < 0
                ? "the journal (" + device.nameOf(0) + " or " + device.nameOf(1) + ") has lost its first frame"
                : "the journal breaks off at byte " + lastEnd + " of " + device.nameOf(lastFile)
                        + ", or at the start of " + device.nameOf(1 - lastFile);
    }

    /** Visits the frames of one file, and returns the number of the first frame that it did not visit. */
    private long readFile(int file, long first, long end, Visitor visitor) throws IOException {
        long number = first;
        long block = 0;
        load(file, block);
        for (int at = 0; number != end && frame.at(at).is(number); number++) {
            visitor.visit(frame);
            at += frame.size();
            lastFile = file;
            lastEnd = block * Block.SIZE + at;
            if (at + JournalFrame.MAX_BYTES > window.length()) {
                block += Block.containing(at);
                at = Block.offsetIn(at);
                load(file, block);
            }
        }
        return number;
    }

    private void load(int file, long block) throws IOException {
        device.read(JournalLog.slot(file, block), WINDOW_BLOCKS, window, 0);
    }
}
