package io.blocklane.internal.target.tcp;

import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.PduEncoder;
import io.blocklane.internal.proto.iscsi.SessionParameters;
import io.blocklane.internal.target.iscsi.SequenceNumbers;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Numbers, frames and gathers a connection's outgoing PDUs, so that a turn's worth goes out in one system call. */
final class PduWriter {
    /** Up to here a copy costs less than keeping track of a borrowed buffer. */
    static final int MAX_COPIED_BYTES = 16 * 1024;

    private static final int GATHER_BYTES = 64 * 1024;

    private final Channel channel;
    private final SequenceNumbers numbers;
    private final PduEncoder encoder = new PduEncoder();
    private @Nullable ByteBuf gathered;
    private boolean unflushed;

    PduWriter(Channel channel, SequenceNumbers numbers) {
        this.channel = channel;
        this.numbers = numbers;
    }

    void use(SessionParameters parameters) {
        encoder.use(parameters);
    }

    /** Consumes {@code data}, and is done with it on return. */
    void copy(Pdu header, ByteBuffer data) {
        ByteBuf out = room(PduEncoder.MAX_OVERHEAD + data.remaining(), GATHER_BYTES);
        out.writeBytes(encoder.head(numbers.stamp(header, data.remaining())));
        ByteBuffer tail = encoder.tail(data);
        if (data.hasRemaining()) {
            out.writeBytes(data);
        }
        out.writeBytes(tail);
    }

    /** Sends {@code data} from where it is, so it has to stay put until {@link #whenSent}. */
    void borrow(Pdu header, ByteBuffer data) {
        room(PduEncoder.MAX_OVERHEAD, 0).writeBytes(encoder.head(numbers.stamp(header, data.remaining())));
        handOver();
        write(Unpooled.wrappedBuffer(data.slice()));
        ByteBuffer tail = encoder.tail(data);
        if (tail.hasRemaining()) {
            room(PduEncoder.MAX_OVERHEAD, 0).writeBytes(tail);
        }
    }

    /** Runs {@code action} once the socket has taken everything so far, or has failed. It may run inside {@link #flush}. */
    void whenSent(Runnable action) {
        handOver();
        unflushed = true;
        var unused = channel.write(Unpooled.EMPTY_BUFFER).addListener(done -> action.run());
    }

    void flush() {
        handOver();
        if (unflushed) {
            unflushed = false;
            channel.flush();
        }
    }

    /** Flushes, and returns whether the socket has taken everything. */
    boolean trySendAll() {
        flush();
        return channel.bytesBeforeUnwritable() > channel.config().getWriteBufferHighWaterMark();
    }

    void discard() {
        if (gathered != null) {
            gathered.release();
            gathered = null;
        }
    }

    private ByteBuf room(int bytes, int preferred) {
        if (gathered == null || gathered.writableBytes() < bytes) {
            // Behind a backlog, buffers that are mostly empty would pile up unseen: Netty counts only what they hold.
            int size =
                    channel.bytesBeforeUnwritable() < channel.config().getWriteBufferHighWaterMark() - GATHER_BYTES / 2
                            ? 0
                            : preferred;
            handOver();
            gathered = channel.alloc().directBuffer(Math.max(bytes, size));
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
        unflushed = true;
        var unused = channel.write(bytes, channel.voidPromise());
    }
}
