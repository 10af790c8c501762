package io.blocklane.internal.server.store.device;

/** Notices a full disk before a write is accepted. */
public interface Headroom {
    boolean admit(int bytes);

    /** Looks at the disk again, and returns whether it is full. */
    boolean refresh();

    /** Deletes the ballast file, when the journal or the metadata has run out of space. Safe for any thread. */
    void releaseBallast();

    /** The disk space that writes may still use. Safe for any thread. */
    long availableBytes();
}
