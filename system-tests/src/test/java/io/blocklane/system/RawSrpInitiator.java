package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.client.internal.session.TargetUri;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.SenseData;
import io.blocklane.internal.proto.srp.MemoryDescriptor;
import io.blocklane.internal.proto.srp.PortId;
import io.blocklane.internal.proto.srp.SrpIu;
import io.blocklane.internal.proto.srp.SrpLogin;
import io.blocklane.internal.proto.srp.SrpRequest;
import io.blocklane.internal.proto.srp.SrpResponse;
import io.blocklane.internal.verbs.Endpoint;
import io.blocklane.internal.verbs.Fabric;
import io.blocklane.internal.verbs.MemoryRegion;
import io.blocklane.internal.verbs.QueuePair;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

/** An SRP initiator that sends whatever a test tells it to. */
public final class RawSrpInitiator implements AutoCloseable {
    public static final int IU_LENGTH = 8260;
    public static final int IMMEDIATE_OFFSET = 68;

    private static final int RECEIVES = 400;
    private static final int RECEIVE_BYTES = 128;
    private static final int SEND_AREA = 1 << 20;
    private static final Duration PATIENCE = Duration.ofSeconds(60);

    /** @param credits the credit delta */
    public record Reply(int opcode, long tag, int credits, int status, SenseData sense, long residual, int result) {}

    public final Endpoint endpoint;
    public final SrpLogin.Response login;
    /** Open to the target's reads through {@link #readable}, and to its writes through {@link #writable}. */
    public final ByteBuffer data = ByteBuffer.allocateDirect(3 << 20);

    public final MemoryRegion readable;
    public final MemoryRegion writable;

    private final QueuePair queuePair;
    private final ByteBuffer messages = ByteBuffer.allocateDirect(RECEIVES * RECEIVE_BYTES + SEND_AREA);
    private final MemoryRegion messageRegion;
    private final Queue<Reply> replies = new ArrayDeque<>();
    private int sendCursor;
    private long nextTag = 1;

    public RawSrpInitiator(Fabric fabric, String uri, int port, boolean additional) throws IOException {
        this(fabric, uri, request(uri, port, additional, IU_LENGTH).encode());
    }

    public RawSrpInitiator(Fabric fabric, String uri, byte[] loginRequest) throws IOException {
        endpoint = fabric.resolve(TargetUri.parse(uri).resolve(), 0, PATIENCE);
        try {
            queuePair = endpoint.createQueuePair(1024, RECEIVES);
            messageRegion = queuePair.register(messages, MemoryRegion.Access.LOCAL);
            readable = queuePair.register(data, MemoryRegion.Access.REMOTE_READ);
            writable = queuePair.register(data, MemoryRegion.Access.REMOTE_WRITE);
            IntStream.range(0, RECEIVES).forEach(this::repost);
            queuePair.post();
            login = SrpLogin.Response.parse(endpoint.connect(loginRequest, PATIENCE));
        } catch (IOException e) {
            endpoint.close();
            throw e;
        }
    }

    public static SrpLogin.Request request(String uri, int port, boolean additional, int iuLength) {
        return new SrpLogin.Request(
                7,
                SrpLogin.DIRECT_AND_INDIRECT,
                additional,
                iuLength,
                new PortId(0, port),
                PortId.ofTarget(TargetUri.parse(uri).target()),
                IMMEDIATE_OFFSET);
    }

    private void repost(int index) {
        queuePair.receive(index, messageRegion, index * RECEIVE_BYTES, RECEIVE_BYTES);
    }

    /** A command for LUN 0 under a fresh tag, with {@code extra} bytes after it for its descriptors. */
    public ByteBuffer command(Cdb cdb, boolean out, int format, int listed, int extra) {
        ByteBuffer iu = ByteBuffer.allocate(SrpRequest.SIZE + extra);
        SrpRequest request = new SrpRequest(iu);
        request.beginCommand(nextTag++, 0, cdb);
        request.setFormat(out, format, listed);
        return iu;
    }

    public ByteBuffer command(Cdb cdb) {
        return command(cdb, false, SrpRequest.NO_DATA, 0, 0);
    }

    public ByteBuffer direct(Cdb cdb, boolean out, int at, int length) {
        ByteBuffer iu = command(cdb, out, SrpRequest.DIRECT, 0, MemoryDescriptor.SIZE);
        describe(iu, SrpRequest.SIZE, out, at, length);
        return iu;
    }

    public void describe(ByteBuffer into, int offset, boolean out, int at, int length) {
        MemoryDescriptor.put(into, offset, readable.address() + at, (out ? readable : writable).remoteKey(), length);
    }

    public ByteBuffer manage(int function, long managedTag) {
        ByteBuffer iu = ByteBuffer.allocate(SrpRequest.SIZE);
        new SrpRequest(iu).beginTaskManagement(nextTag++, 0, function, managedTag);
        return iu;
    }

    public static long tagOf(ByteBuffer iu) {
        return new SrpIu(iu).tag();
    }

    /** All in one chain. */
    public void send(List<ByteBuffer> units) throws IOException {
        for (ByteBuffer iu : units) {
            sendCursor = sendCursor + iu.limit() > SEND_AREA ? 0 : sendCursor;
            int offset = RECEIVES * RECEIVE_BYTES + sendCursor;
            messages.put(offset, iu, 0, iu.limit());
            queuePair.send(messageRegion, offset, iu.limit());
            sendCursor += iu.limit();
        }
        queuePair.post();
    }

    public Reply receive() throws IOException {
        long deadline = System.nanoTime() + PATIENCE.toNanos();
        while (replies.isEmpty()) {
            assertThat(deadline - System.nanoTime()).as("time left for a reply").isPositive();
            boolean ended = endpoint.ended().isDone();
            if (queuePair.poll(this::onReceive) == 0) {
                if (ended) {
                    throw new EOFException();
                }
                LockSupport.parkNanos(50_000);
            }
            queuePair.post();
        }
        return replies.remove();
    }

    private void onReceive(int index, int length) throws IOException {
        SrpResponse response = new SrpResponse(messages);
        response.moveTo(index * RECEIVE_BYTES);
        if (response.opcode() == SrpIu.RESPONSE) {
            response.validate(length);
            replies.add(new Reply(
                    response.opcode(),
                    response.tag(),
                    response.creditDelta(),
                    response.status(),
                    response.sense(),
                    response.residual(),
                    response.hasResult() ? response.result() : -1));
        } else {
            replies.add(new Reply(response.opcode(), response.tag(), response.creditDelta(), 0, null, 0, -1));
        }
        repost(index);
    }

    public Reply exchange(ByteBuffer iu) throws IOException {
        send(List.of(iu));
        Reply reply = receive();
        assertThat(reply.tag()).isEqualTo(tagOf(iu));
        return reply;
    }

    /** Takes the unit attention that every new nexus has. */
    public RawSrpInitiator ready() throws IOException {
        exchange(command(Cdb.of(Opcode.TEST_UNIT_READY)));
        return this;
    }

    public byte[] bytes(int at, int length) {
        byte[] bytes = new byte[length];
        data.get(at, bytes);
        return bytes;
    }

    @Override
    public void close() {
        endpoint.close();
    }
}
