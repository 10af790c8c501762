package io.blocklane.internal.server.store.metadata;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** The ordered, logged key-value store that holds everything but payload and the journal. Safe for any thread. */
public interface Metadata extends Closeable {
    byte @Nullable [] get(byte[] key) throws IOException;

    /** Visits the keys from {@code from} up to, but not including, {@code to}. Both are of one kind. */
    void scan(byte[] from, byte[] to, Visitor visitor) throws IOException;

    /** Writes the batch atomically. On return it survives a process crash; after {@link #sync}, power loss too. */
    void write(MetadataBatch changes) throws IOException;

    void sync() throws IOException;

    /** Moves what only the write-ahead log holds into table files. */
    void flush() throws IOException;

    /** Reads the table files from the disk, and throws {@code StoreDamagedException} if one fails its checksums. */
    void verify(Pause pause) throws IOException;

    /** Gives the reader a view of the metadata as a restart would find it on the disk. */
    void readFromDisk(Reader reader) throws IOException;

    /** Describes the corruption found since the metadata was opened, or returns null. This call does not block. */
    @Nullable
    String damage();

    /** The metadata's location, for use in messages. */
    String location();

    /** The total time for which writes were stalled so that flushes and compactions could catch up. */
    Duration stalls() throws IOException;

    default long getNumber(byte[] key) throws IOException {
        byte[] value = get(key);
        return value == null ? 0 : ByteBuffer.wrap(value).getLong();
    }

    interface Pause {
        /** Called before each file is verified. It may sleep to throttle the work, or throw to end it. */
        void run() throws IOException;
    }

    interface Reader {
        void read(Metadata stored) throws IOException;
    }

    interface Visitor {
        /** Returns whether to go on. */
        boolean visit(byte[] key, byte[] value) throws IOException;
    }
}
