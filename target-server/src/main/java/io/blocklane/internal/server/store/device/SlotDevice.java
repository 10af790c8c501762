package io.blocklane.internal.server.store.device;

import io.blocklane.internal.os.BufferSlice;
import java.io.Closeable;
import java.io.IOException;
import java.util.OptionalLong;

/** Where payload lies: a sparse array of 4 KiB slots. Any thread reads and syncs; one writes. */
public interface SlotDevice extends Closeable {
    /** Reads only if that needs no disk, and says whether it did. */
    boolean tryRead(long slot, int count, BufferSlice into, int at);

    /** Slots that are not there read as zeros, which the checksum then catches. */
    void read(long slot, int count, BufferSlice into, int at) throws IOException;

    void write(long slot, int count, BufferSlice from, int at) throws IOException;

    /** Puts every write that has returned on disk. */
    void sync() throws IOException;

    /** Gives the slots' space back to the file system, if it can take it. */
    void punch(long slot, int count);

    /** As {@link #read}, but past every cache of the kernel. At most a map page's worth. */
    void readFromDisk(long slot, int count, BufferSlice into, int at) throws IOException;

    /** In whole slots. Empty if the file is missing. */
    OptionalLong length(int file) throws IOException;

    /** For messages. */
    String nameOf(int file);
}
