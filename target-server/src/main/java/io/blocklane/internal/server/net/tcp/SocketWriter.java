package io.blocklane.internal.server.net.tcp;

import io.blocklane.internal.os.NativeMemory;
import io.blocklane.internal.os.SplicePipe;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.unix.UnixChannel;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * Gathers a connection's outgoing messages, so that all messages of one poller turn go out in one system call. A
 * message is a head, data and a tail. The head and the tail are always copied. The data is sent in one of three ways:
 *
 * <ul>
 *   <li>{@link #copy} suits small data, and frees the caller's buffer at once.
 *   <li>{@link #sendInPlace} avoids the copy in user space. The caller's buffer is in use until the socket has taken
 *       the data.
 *   <li>{@link #sendZeroCopy} is a zero-copy send: it uses vmsplice to avoid the kernel's copy too. The caller's buffer
 *       is in use until the peer has read the data.
 * </ul>
 *
 * <p>For the last two, the data must be a duplicate of the connection's memory, with its position and limit set. Only
 * the connection's poller thread uses this class.
 */
public final class SocketWriter {
    /** Up to this size, a copy costs less than keeping track of a borrowed buffer. */
    public static final int MAX_COPIED_BYTES = 16 * 1024;

    /** From this size on, the kernel's copy costs more than the two extra system calls of a zero-copy send. */
    public static final int MIN_ZERO_COPY_BYTES = 64 * 1024;

    /** Lets one message's tail and the next one's head share a buffer. */
    private static final int FRAMING_BYTES = 64;

    /** Sending a deep queue's answers in parts lets the host work on the first while the poller serves the rest. */
    private static final int EARLY_FLUSH_BYTES = 48 * 1024;

    private final Channel channel;
    private final SplicePipe pipe;
    private final GatherBuffers spares;
    private final Deque<MemoryWindow> freeWindows = new ArrayDeque<>();
    private @Nullable ByteBuf gathered;
    private boolean unflushed;

    /** Whether the last flush left bytes that the socket did not take. */
    private boolean stalled;

    /**
     * Whether the poller's shared pipe holds this connection's bytes. In the stream, those bytes come before anything
     * that is queued in Netty.
     */
    private boolean holdsPipe;

    private long written;

    SocketWriter(Channel channel, SplicePipe pipe, GatherBuffers spares) {
        this.pipe = pipe;
        this.spares = spares;
        this.channel = channel;
    }

    /** Copies the message and consumes {@code data}. The caller may reuse the buffer on return. */
    public void copy(ByteBuffer head, ByteBuffer data, ByteBuffer tail) {
        int bytes = head.remaining() + data.remaining() + tail.remaining();
        if (gathered != null && gathered.readableBytes() >= EARLY_FLUSH_BYTES && !stalled) {
            flush();
        }
        ByteBuf out = room(bytes, GatherBuffers.BYTES);
        out.writeBytes(head);
        if (data.hasRemaining()) {
            out.writeBytes(data);
        }
        out.writeBytes(tail);
    }

    /** Sends {@code data} in place. The buffer must not change until an action passed to {@link #whenSent} runs. */
    public void sendInPlace(ByteBuffer head, ByteBuffer data, ByteBuffer tail) {
        gatherFraming(head);
        finishWith(data, 0, tail);
    }

    /** Sends {@code data} with a zero-copy send. The buffer must not change until the peer has read the data. */
    public void sendZeroCopy(ByteBuffer head, ByteBuffer data, long address, ByteBuffer tail) {
        ByteBuf unsent = gatherFraming(head);
        // Fill only half of the pipe with data, because each header takes up a whole page of it.
        if (pipe.size() + data.remaining() > SplicePipe.CAPACITY / 2) {
            emptyPipe();
        }
        int lent = 0;
        if (backlog() == 0 && (holdsPipe || pipe.size() == 0)) {
            holdsPipe = true;
            int copied = pipe.copy(addressOf(unsent), unsent.readableBytes());
            if (!unsent.skipBytes(copied).isReadable()) {
                dropGathered();
                lent = pipe.lend(address, data.remaining());
            }
            written += copied + lent;
        }
        finishWith(data, lent, tail);
    }

    private void finishWith(ByteBuffer data, int done, ByteBuffer tail) {
        if (done < data.remaining()) {
            handOver();
            MemoryWindow window = freeWindows.isEmpty() ? new MemoryWindow(data, freeWindows::push) : freeWindows.pop();
            write(window.toSend(data.position() + done, data.limit()));
        }

        if (tail.hasRemaining()) {
            gatherFraming(tail);
        }
    }

    private ByteBuf gatherFraming(ByteBuffer framing) {
        return room(framing.remaining(), FRAMING_BYTES).writeBytes(framing);
    }

    /**
     * Runs {@code action} once the socket has taken everything written so far, or has failed. The action may run inside
     * {@link #flush}.
     */
    public void whenSent(Runnable action) {
        handOver();
        emptyPipe();
        unflushed = true;
        var unused = channel.write(Unpooled.EMPTY_BUFFER).addListener(done -> action.run());
    }

    void flush() {
        handOver();
        emptyPipe();
        if (unflushed) {
            unflushed = false;
            channel.flush();
        }
        stalled = backlog() > 0;
    }

    /** Flushes, and returns whether the socket has taken everything. */
    public boolean trySendAll() {
        flush();
        return backlog() == 0;
    }

    /** An upper bound on the number of bytes that are queued in Netty. */
    private long backlog() {
        return channel.isWritable()
                ? channel.config().getWriteBufferHighWaterMark() + 1 - channel.bytesBeforeUnwritable()
                : Integer.MAX_VALUE;
    }

    /**
     * A position in the stream that lies beyond all data passed to {@link #sendInPlace} or {@link #sendZeroCopy} so
     * far.
     */
    public long written() {
        return written;
    }

    /** A position in the stream up to which the peer's TCP has acknowledged everything. */
    public long delivered() {
        return channel.isActive() ? written - backlog() - pipe.size() - pipe.unacknowledgedOn(socket()) : 0;
    }

    /** The native address of the buffer's first readable byte. Netty cannot supply it on every JDK. */
    private static long addressOf(ByteBuf direct) {
        ByteBuffer view = direct.internalNioBuffer(direct.readerIndex(), direct.readableBytes());
        return NativeMemory.addressOf(view) + view.position();
    }

    private int socket() {
        return ((UnixChannel) channel).fd().intValue();
    }

    /** Empties the shared pipe for the next connection. Bytes that the socket will not take now are queued in Netty. */
    private void emptyPipe() {
        if (!holdsPipe) {
            return;
        }
        holdsPipe = false;
        if (channel.isActive()) {
            pipe.sendTo(socket());
        }
        if (pipe.size() > 0) {
            ByteBuf rest = channel.alloc().directBuffer(pipe.size()).writerIndex(pipe.size());
            pipe.emptyInto(addressOf(rest));
            enqueue(rest);
        }
    }

    void discard() {
        emptyPipe();
        dropGathered();
    }

    private void dropGathered() {
        if (gathered != null) {
            gathered.release();
            gathered = null;
        }
    }

    private ByteBuf room(int bytes, int preferred) {
        if (gathered == null || gathered.writableBytes() < bytes) {
            handOver();
            // Allocate no spare room behind a backlog. Netty counts only the bytes that a buffer holds, so mostly empty
            // buffers would pile up unnoticed.
            ByteBuf spare = bytes <= GatherBuffers.BYTES && !stalled ? spares.take() : null;
            gathered =
                    spare != null ? spare : channel.alloc().directBuffer(stalled ? bytes : Math.max(bytes, preferred));
        }
        return gathered;
    }

    private void handOver() {
        if (gathered != null) {
            write(gathered);
            gathered = null;
        }
    }

    private void write(ByteBuf bytes) {
        emptyPipe();
        written += bytes.readableBytes();
        enqueue(bytes);
    }

    private void enqueue(ByteBuf bytes) {
        unflushed = true;
        var unused = channel.write(bytes, channel.voidPromise());
    }
}
