package io.blocklane.system.nvme;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blocklane.internal.proto.nvme.Cqe;
import io.blocklane.internal.proto.nvme.Sqe;
import io.blocklane.internal.proto.nvme.Status;
import io.blocklane.internal.proto.nvme.TcpPdu;
import io.blocklane.internal.proto.nvme.TcpPduDecoder;
import io.blocklane.internal.proto.nvme.TcpPduEncoder;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketException;
import java.net.URI;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.stream.Stream;

/** One NVMe/TCP connection that a test drives PDU by PDU. */
public final class RawNvmeQueue implements AutoCloseable {
    private static final int TIMEOUT_MILLIS = 60_000;

    public record Received(TcpPdu.Type type, ByteBuffer header, ByteBuffer data) {}

    public record Answer(int commandId, int status, long result, int head, ByteBuffer data) {
        public Answer expect(Status expected) {
            assertThat(Integer.toHexString(status))
                    .as(Status.describe(status))
                    .isEqualTo(Integer.toHexString(expected.field()));
            return this;
        }
    }

    private final Socket socket;
    private final TcpPduEncoder encoder = new TcpPduEncoder();
    private final Queue<Received> received = new ArrayDeque<>();
    private final TcpPduDecoder decoder = new TcpPduDecoder(new TcpPduDecoder.Handler() {
        private ByteBuffer data;

        @Override
        public void onHeader(TcpPdu.Type type, ByteBuffer header, int dataLength) {
            data = ByteBuffer.allocate(dataLength);
        }

        @Override
        public void onData(ByteBuffer source, int index, int length) {
            data.put(source.slice(index, length));
        }

        @Override
        public void onEnd(TcpPdu.Type type, ByteBuffer header, boolean intact) {
            assertThat(intact).isTrue();
            received.add(new Received(type, ByteBuffer.wrap(bytesOf(header)), data.flip()));
        }
    });
    private int nextCommandId = 0xF000;

    /** @param from the connection's own address, or null for any */
    public RawNvmeQueue(String uri, TcpPdu.Framing framing, InetAddress from) throws IOException {
        socket = new Socket(URI.create(uri).getHost(), URI.create(uri).getPort(), from, 0);
        socket.setSoTimeout(TIMEOUT_MILLIS);
        socket.setTcpNoDelay(true);
        ByteBuffer request = encoder.begin(TcpPdu.Type.INITIALIZE);
        TcpPdu.Initialize.HEADER_DIGEST.put(request, framing.headerDigest());
        TcpPdu.Initialize.DATA_DIGEST.put(request, framing.dataDigest());
        TcpPdu.Initialize.ALIGNMENT.put(request, framing.alignment() / Integer.BYTES - 1);
        write(finish(new byte[0]));
        TcpPdu.Framing agreed = TcpPdu.Framing.parse(next().header());
        encoder.use(agreed);
        decoder.use(agreed);
    }

    static byte[] bytesOf(ByteBuffer buffer) {
        byte[] bytes = new byte[buffer.limit()];
        buffer.get(0, bytes);
        return bytes;
    }

    private byte[] finish(byte[] data) {
        ByteBuffer head = encoder.head(data.length);
        ByteBuffer tail = encoder.tail(ByteBuffer.wrap(data));
        return ByteBuffer.allocate(head.remaining() + data.length + tail.remaining())
                .put(head)
                .put(data)
                .put(tail)
                .array();
    }

    /** Gives the command an id, and frames it with its data in the capsule. */
    public byte[] capsule(ByteBuffer command, byte[] data) {
        return capsule(command, Sqe.Sgl.IN_CAPSULE, data.length, data);
    }

    /** The same for a command whose data travels in PDUs of its own. */
    public byte[] capsule(ByteBuffer command, int length) {
        return capsule(command, Sqe.Sgl.TRANSPORT, length, new byte[0]);
    }

    private byte[] capsule(ByteBuffer command, int type, int length, byte[] data) {
        Sqe.COMMAND_ID.put(command, nextCommandId++);
        Sqe.Sgl.TYPE.put(command, type);
        Sqe.Sgl.LENGTH.put(command, length);
        encoder.begin(TcpPdu.Type.COMMAND).put(TcpPdu.COMMON_SIZE, command, 0, Sqe.SIZE);
        return finish(data);
    }

    public byte[] dataFor(Received request, int offset, byte[] data) {
        assertThat(request.type()).isEqualTo(TcpPdu.Type.READY_TO_TRANSFER);
        ByteBuffer header = encoder.begin(TcpPdu.Type.HOST_DATA);
        Stream.of(TcpPdu.Data.COMMAND_ID, TcpPdu.Data.TRANSFER_TAG)
                .forEach(field -> field.put(header, field.get(request.header())));
        TcpPdu.Data.OFFSET.put(header, offset);
        TcpPdu.Data.LENGTH.put(header, data.length);
        return finish(data);
    }

    public void write(byte[] bytes) throws IOException {
        socket.getOutputStream().write(bytes);
    }

    public void writeUnlessClosed(byte[] bytes) throws IOException {
        try {
            write(bytes);
        } catch (SocketException closed) {
            // The test expects the target to close the connection, and it has done so already.
        }
    }

    public Received next() throws IOException {
        byte[] bytes = new byte[1 << 16];
        while (received.isEmpty()) {
            int count = socket.getInputStream().read(bytes);
            if (count < 0) {
                throw new EOFException("the target has closed the connection");
            }
            decoder.decode(ByteBuffer.wrap(bytes, 0, count));
        }
        return received.remove();
    }

    /** The next completion, with the data that came before it. */
    public Answer answer() throws IOException {
        Received pdu = next();
        ByteBuffer data = pdu.data();
        if (pdu.type() == TcpPdu.Type.CONTROLLER_DATA) {
            pdu = next();
        }
        assertThat(pdu.type()).isEqualTo(TcpPdu.Type.RESPONSE);
        ByteBuffer entry = pdu.header().slice(TcpPdu.COMMON_SIZE, Cqe.SIZE);
        return new Answer(
                Cqe.COMMAND_ID.getInt(entry),
                Cqe.STATUS.getInt(entry),
                Cqe.RESULT.get(entry),
                Cqe.QUEUE_HEAD.getInt(entry),
                data);
    }

    public Answer run(ByteBuffer command, int length) throws IOException {
        write(capsule(command, length));
        return answer();
    }

    public Answer run(ByteBuffer command, byte[] data) throws IOException {
        write(capsule(command, data));
        return answer();
    }

    public void awaitClosed() {
        assertThatThrownBy(() -> {
                    while (true) {
                        next();
                    }
                })
                .isInstanceOfAny(EOFException.class, SocketException.class);
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
