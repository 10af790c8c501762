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

    /** Atomic. On return it survives the death of the process; after {@link #sync}, power loss too. */
    void write(MetadataBatch changes) throws IOException;

    void sync() throws IOException;

    /** Moves what only the write-ahead log holds into table files. */
    void flush() throws IOException;

    /** Reads the table files from the disk, and throws {@link StoreDamagedException} if one fails its checksums. */
    void verify(Pause pause) throws IOException;

    /** Shows the reader what a restart would find on the disk. */
    void readFromDisk(Reader reader) throws IOException;

    /** The corruption that it has met since it was opened, if any. This call does not block. */
    @Nullable
    String damage();

    /** Where it lies, for messages. */
    String location();

    /** How long it has held writes back, in all, to catch up with its own upkeep. */
    Duration stalls() throws IOException;

    default long getNumber(byte[] key) throws IOException {
        byte[] value = get(key);
        return value == null ? 0 : ByteBuffer.wrap(value).getLong();
    }

    interface Pause {
        /** Comes between two files. It may sleep, or throw to end the work. */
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
