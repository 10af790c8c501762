package io.blocklane.internal.target.store;

/** Notices a full disk before a write is accepted. */
interface Headroom {
    boolean admit(int bytes);

    /** Looks at the disk again, and returns whether it is full. */
    boolean refresh();

    /** What writes may still take. Any thread may ask. */
    long availableBytes();
}
