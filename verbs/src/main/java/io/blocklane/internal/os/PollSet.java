package io.blocklane.internal.os;

import java.nio.ByteBuffer;

/** The descriptors that one thread sleeps on, with poll(2). */
public final class PollSet {
    @C("sizeof(struct pollfd)")
    static final int ENTRY_SIZE = 8;

    @C("offsetof(struct pollfd, fd)")
    static final int FD = 0;

    @C("offsetof(struct pollfd, events)")
    static final int EVENTS = 4;

    @C("offsetof(struct pollfd, revents)")
    static final int RETURNED_EVENTS = 6;

    @C("POLLIN")
    static final short POLLIN = 1;

    private ByteBuffer entries = NativeMemory.struct(16 * ENTRY_SIZE);
    private long address = NativeMemory.addressOf(entries);
    private int count;

    public void clear() {
        count = 0;
    }

    /** Returns the descriptor's index, for {@link #isReady}. */
    public int add(int fd) {
        int at = count * ENTRY_SIZE;
        if (at == entries.capacity()) {
            entries = NativeMemory.struct(2 * at).put(0, entries, 0, at);
            address = NativeMemory.addressOf(entries);
        }
        entries.putInt(at + FD, fd).putShort(at + EVENTS, POLLIN).putShort(at + RETURNED_EVENTS, (short) 0);
        return count++;
    }

    /** Sleeps until a descriptor is readable, the time is up (never, if negative), or a signal arrives. */
    public void await(int timeoutMillis) {
        if (Libc.CALLS.poll(address, count, timeoutMillis) < 0 && Libc.errno() != Errno.EINTR) {
            throw new IllegalStateException("poll failed: " + Errno.describe(Libc.errno()));
        }
    }

    public boolean isReady(int index) {
        return entries.getShort(index * ENTRY_SIZE + RETURNED_EVENTS) != 0;
    }
}
