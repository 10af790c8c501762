package io.blocklane.internal.verbs;

/** Memory that is registered with an RDMA device. */
public interface MemoryRegion extends AutoCloseable {
    long address();

    int length();

    int localKey();

    int remoteKey();

    /** Deregisters the memory, which invalidates its keys. Closing the endpoint does this too. */
    @Override
    void close();

    enum Access {
        /** Sends, receives and the source of RDMA WRITE. */
        LOCAL,
        /** {@link #LOCAL}, and the destination of RDMA READ. On iWARP this requires remote write access. */
        READ_SINK,
        REMOTE_READ,
        REMOTE_WRITE
    }
}
