package io.blocklane.internal.verbs;

/** Memory that the device may reach. */
public interface MemoryRegion extends AutoCloseable {
    long address();

    int length();

    int localKey();

    int remoteKey();

    /** Withdraws the keys. Closing the endpoint does this too. */
    @Override
    void close();

    enum Access {
        /** Sends, receives and the source of RDMA WRITE. */
        LOCAL,
        /** {@link #LOCAL}, and the destination of RDMA READ, which iWARP opens to the peer's writes. */
        READ_SINK,
        REMOTE_READ,
        REMOTE_WRITE
    }
}
