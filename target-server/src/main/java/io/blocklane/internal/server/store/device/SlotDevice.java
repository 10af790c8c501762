package io.blocklane.internal.server.store.device;

import io.blocklane.internal.os.BufferSlice;
import java.io.Closeable;
import java.io.IOException;
import java.util.OptionalLong;

/**
 * A sparse array of slots. A <em>slot</em> is a numbered 4 KiB place on disk that holds the payload (the data) of one
 * block. The journal and the watermark use the same interface for their own files. Any thread may read and sync, but
 * only one at a time may write.
 */
public interface SlotDevice extends Closeable {
    /** Reads the slots only if that needs no disk access, and returns whether it did. */
    boolean tryRead(long slot, int count, BufferSlice into, int at);

    /** Missing slots read as zeros. The caller's checksum then detects the loss. */
    void read(long slot, int count, BufferSlice into, int at) throws IOException;

    void write(long slot, int count, BufferSlice from, int at) throws IOException;

    /** Puts every write that has returned on disk. */
    void sync() throws IOException;

    /** Punches a hole, which returns the slots' space to the file system if the file system supports that. */
    void punch(long slot, int count);

    /** Like {@link #read}, but bypasses the kernel's caches. Reads at most one map page's worth of slots. */
    void readFromDisk(long slot, int count, BufferSlice into, int at) throws IOException;

    /** Returns the file's length in whole slots, or empty if the file is missing. */
    OptionalLong length(int file) throws IOException;

    /** Returns the file's name, for use in messages. */
    String nameOf(int file);

    /** Throws if an open file has been removed or replaced. Writes to it would succeed, and be gone at the next start. */
    void requireInPlace() throws IOException;
}
