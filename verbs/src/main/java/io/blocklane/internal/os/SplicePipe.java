package io.blocklane.internal.os;

import com.kenai.jffi.CallContext;
import com.kenai.jffi.CallingConvention;
import com.kenai.jffi.Invoker;
import com.kenai.jffi.Library;
import com.kenai.jffi.Type;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * A pipe that sends memory to a socket without copying, with vmsplice(2) and splice(2). The kernel keeps reading that
 * memory until the peer has the bytes, and gives no notification when that is. No call blocks, and a call that fails
 * has moved nothing. Only one thread may use a pipe.
 */
public final class SplicePipe implements AutoCloseable {
    /** The largest pipe size that Linux allows an unprivileged user by default. */
    public static final int CAPACITY = 1 << 20;

    // splice(2) takes six arguments, and a binding in Libc may take only five.
    private static final long SPLICE = Library.getDefault().getSymbolAddress("splice");
    private static final CallContext SPLICE_SIGNATURE = CallContext.getCallContext(
            Type.SLONG,
            new Type[] {Type.SINT, Type.POINTER, Type.SINT, Type.POINTER, Type.ULONG, Type.UINT},
            CallingConvention.DEFAULT,
            false);

    private final ByteBuffer argument = NativeMemory.struct(Libc.IOVEC_SIZE);
    private final long argumentAddress = NativeMemory.addressOf(argument);
    private final int readEnd;
    private final int writeEnd;
    private int size;

    public SplicePipe() throws IOException {
        int[] ends = new int[2];
        if (Libc.CALLS.pipe2(ends, Libc.O_CLOEXEC | Libc.O_NONBLOCK) != 0) {
            throw new IOException("cannot create a pipe: " + Errno.describe(Libc.errno()));
        }
        readEnd = ends[0];
        writeEnd = ends[1];
        // If the kernel refuses this size, the pipe just holds less at a time.
        Libc.CALLS.fcntl(writeEnd, Libc.F_SETPIPE_SZ, CAPACITY);
    }

    public int size() {
        return size;
    }

    /** Appends a copy of the memory, and returns how many bytes fitted. */
    public int copy(long address, int length) {
        return grow(Libc.CALLS.write(writeEnd, address, length));
    }

    /** Appends the memory by reference, without copying, and returns how many bytes fitted. */
    public int lend(long address, int length) {
        argument.putLong(Libc.IOVEC_BASE, address).putLong(Libc.IOVEC_LENGTH, length);
        return grow(Libc.CALLS.vmsplice(writeEnd, argumentAddress, 1, Libc.SPLICE_F_NONBLOCK));
    }

    private int grow(long result) {
        int added = (int) Math.max(0, result);
        size += added;
        return added;
    }

    /** Moves as much as a non-blocking socket will take. */
    public void sendTo(int socket) {
        size -= (int) Math.max(
                0,
                Invoker.getInstance()
                        .invokeN6(SPLICE_SIGNATURE, SPLICE, readEnd, 0, socket, 0, size, Libc.SPLICE_F_NONBLOCK));
    }

    /** Copies the pipe's whole content to {@code address}, leaving the pipe empty. */
    public void emptyInto(long address) {
        if (Libc.CALLS.read(readEnd, address, size) != size) {
            throw new IllegalStateException("cannot empty a pipe: " + Errno.describe(Libc.errno()));
        }
        size = 0;
    }

    /** Returns how many of the bytes written to a TCP socket the peer has not yet acknowledged. */
    public int unacknowledgedOn(int socket) {
        return Libc.CALLS.ioctl(socket, Libc.SIOCOUTQ, argumentAddress) == 0 ? argument.getInt(0) : Integer.MAX_VALUE;
    }

    @Override
    public void close() {
        Libc.CALLS.close(readEnd);
        Libc.CALLS.close(writeEnd);
    }
}
