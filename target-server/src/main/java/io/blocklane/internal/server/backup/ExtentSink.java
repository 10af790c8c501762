package io.blocklane.internal.server.backup;

import java.io.IOException;
import java.nio.ByteBuffer;

/** Takes a volume's content, or a change to it, in ascending order and in pieces of up to 1 MiB. */
public interface ExtentSink {
    void data(long offset, ByteBuffer bytes) throws IOException;

    /** The range now reads as zeros. */
    default void hole(long offset, int length) throws IOException {}

    /** The extents that follow start from the beginning again, and replace what they overlap. Only a restore can take them. */
    default void rewind() throws IOException {
        throw new UnsupportedOperationException("this sink takes each range once");
    }

    /** Called after the last extent, to signal that the content is complete. */
    default void end() throws IOException {}

    /** Feeds a sink, up to and including its {@link #end}. */
    interface Source {
        void copyTo(ExtentSink sink) throws IOException;
    }
}
