package io.blocklane.internal.server.store.device;

/** Notices a full disk before a write is accepted. */
public interface Headroom {
    boolean admit(int bytes);

    /** Looks at the disk again, and returns whether it is full. */
    boolean refresh();

    /** Frees what is held against other programs, when the store's own books cannot be kept. Any thread may ask. */
    void releaseBallast();

    /** What writes may still take. Any thread may ask. */
    long availableBytes();
}
