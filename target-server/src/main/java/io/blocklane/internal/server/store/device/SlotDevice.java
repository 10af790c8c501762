package io.blocklane.internal.server.store.device;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.os.DiskQueue;
import java.io.Closeable;
import java.io.IOException;
import java.util.OptionalLong;

/**
 * A sparse array of slots. A <em>slot</em> is a numbered 4 KiB place on disk that holds the payload (the data) of one
 * block. The journal and the watermark use the same interface for their own files. Safe for any thread.
 */
public interface SlotDevice extends Closeable {
    DataPath path();

    /** Whether the calling thread may use {@link #queueRead} and {@link #queueWrite}. Only a poller thread may. */
    boolean canQueue();

    /**
     * Starts a read that does not make the caller wait. The completion runs on the caller's thread, possibly before
     * this call returns. If it reports a failure, repeat the transfer with {@link #read}.
     */
    void queueRead(long slot, int count, BufferSlice into, int at, DiskQueue.Completion completion);

    /** Like {@link #queueRead}. If the completion reports a failure, repeat the transfer with {@link #write}. */
    void queueWrite(long slot, int count, BufferSlice from, int at, DiskQueue.Completion completion);

    /** Missing slots read as zeros. The caller's checksum then detects the loss. */
    void read(long slot, int count, BufferSlice into, int at) throws IOException;

    void write(long slot, int count, BufferSlice from, int at) throws IOException;

    /** Whether the device has {@link #writeThrough}. */
    boolean canWriteThrough();

    /**
     * Writes slots that exist, from the start of an aligned buffer, and returns once they are on disk. This syncs no
     * other write, and no other write may run meanwhile.
     */
    void writeThrough(long slot, int count, BufferSlice from) throws IOException;

    /** Puts every write that has returned or completed on disk. */
    void sync() throws IOException;

    /** Punches a hole, which returns the slots' space to the file system if the file system supports that. */
    void punch(long slot, int count);

    /** Allocates disk space for slots of one file, if there is room, and leaves their content as it is. */
    void preallocate(long slot, int count);

    /** Like {@link #read}, but bypasses the kernel's caches. Reads at most one map page's worth of slots. */
    void readFromDisk(long slot, int count, BufferSlice into, int at) throws IOException;

    /** Returns the file's length in whole slots, or empty if the file is missing. */
    OptionalLong length(int file) throws IOException;

    /** Returns the file's name, for use in messages. */
    String nameOf(int file);

    /** Throws if an open file has been removed or replaced. Writes to it would succeed, and be gone at the next start. */
    void requireInPlace() throws IOException;

    /** Whether a file has been deleted, so that closing it would destroy its content. This does not wait for the disk. */
    default boolean hasDeletedFiles() {
        return false;
    }
}
