package io.blocklane.client.internal.nvme;

import static java.util.Objects.requireNonNull;

import io.blocklane.client.internal.session.Direction;
import io.blocklane.client.internal.session.EventWaiter;
import io.blocklane.client.internal.session.RefusedException;
import io.blocklane.client.internal.session.SocketBuffers;
import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.nvme.Cqe;
import io.blocklane.internal.proto.nvme.Sqe;
import io.blocklane.internal.proto.nvme.Status;
import io.blocklane.internal.proto.nvme.TcpPdu;
import io.blocklane.internal.proto.nvme.TcpPduDecoder;
import io.blocklane.internal.proto.nvme.TcpPduEncoder;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/** NVMe/TCP on a non-blocking socket. This link needs no native library. */
final class TcpLink implements Link, TcpPduDecoder.Handler {
    static final int MAX_PDU_DATA = 256 * 1024;
    private static final int MIN_HOST_DATA = 4096;

    private final SocketBuffers socket;
    private final TcpPduEncoder encoder = new TcpPduEncoder();
    private final TcpPduDecoder decoder = new TcpPduDecoder(this);
    private final ByteBuffer completion = ByteBuffer.allocate(Cqe.SIZE);
    /** The commands whose data the controller has asked for. */
    private final Queue<NvmeCommand> requested = new ArrayDeque<>();

    private final boolean digests;
    private @Nullable Commands commands;
    private @Nullable NvmeCommand receiver;
    private boolean initialized;
    private int maxHostData;
    private int inCapsuleBytes = TcpPdu.ADMIN_IN_CAPSULE_BYTES;

    TcpLink(SocketBuffers socket, boolean digests) {
        this.socket = socket;
        this.digests = digests;
        ByteBuffer request = encoder.begin(TcpPdu.Type.INITIALIZE);
        TcpPdu.Initialize.HEADER_DIGEST.put(request, digests);
        TcpPdu.Initialize.DATA_DIGEST.put(request, digests);
        socket.output().put(encoder.head(0));
    }

    @Override
    public void allowInCapsule(int bytes) {
        inCapsuleBytes = Math.min(bytes, MAX_PDU_DATA);
    }

    @Override
    public boolean trySend(NvmeCommand command) {
        boolean inCapsule = command.direction == Direction.OUT
                && (command.length <= inCapsuleBytes || Sqe.isFabrics(command.entry));
        int dataLength = inCapsule ? command.length : 0;
        if (!initialized || !hasRoom(dataLength)) {
            return false;
        }
        Sqe.Sgl.TYPE.put(command.entry, inCapsule ? Sqe.Sgl.IN_CAPSULE : Sqe.Sgl.TRANSPORT);
        Sqe.Sgl.LENGTH.put(command.entry, command.length);
        encoder.begin(TcpPdu.Type.COMMAND).put(TcpPdu.COMMON_SIZE, command.entry, 0, Sqe.SIZE);
        send(command, dataLength);
        command.requestedEnd = command.transferred;
        return true;
    }

    private boolean hasRoom(int dataLength) {
        return socket.output().remaining() >= dataLength + TcpPduEncoder.MAX_OVERHEAD;
    }

    /** Finishes the PDU that the encoder has begun, with the command's next bytes. */
    private void send(NvmeCommand command, int dataLength) {
        socket.output().put(encoder.head(dataLength));
        if (dataLength > 0) {
            ByteBuffer data = command.memory.slice(command.start + command.transferred, dataLength);
            ByteBuffer tail = encoder.tail(data);
            socket.output().put(data).put(tail);
            command.transferred += dataLength;
        }
    }

    private void sendRequestedData() {
        for (NvmeCommand command = requested.peek(); command != null; command = requested.peek()) {
            int length = Math.min(maxHostData, command.requestedEnd - command.transferred);
            if (!hasRoom(length)) {
                return;
            }
            ByteBuffer header = encoder.begin(TcpPdu.Type.HOST_DATA);
            TcpPdu.Data.COMMAND_ID.put(header, command.id());
            TcpPdu.Data.TRANSFER_TAG.put(header, command.transferTag);
            TcpPdu.Data.OFFSET.put(header, command.transferred);
            TcpPdu.Data.LENGTH.put(header, length);
            if (command.transferred + length == command.requestedEnd) {
                TcpPdu.IS_LAST.put(header, true);
                requested.remove();
            }
            send(command, length);
        }
    }

    @Override
    public int poll(Commands queue) throws IOException {
        commands = queue;
        sendRequestedData();
        int sent = socket.send();
        ByteBuffer input = socket.receive();
        int received = input.remaining();
        decoder.decode(input);
        return sent + received;
    }

    @Override
    public void onHeader(TcpPdu.Type type, ByteBuffer header, int dataLength) throws IOException {
        if (type == TcpPdu.Type.CONTROLLER_TERMINATES) {
            throw new IOException(
                    "the target ended the connection with the error code " + TcpPdu.Terminate.REASON.get(header));
        }
        if (initialized == (type == TcpPdu.Type.INITIALIZED)
                || (dataLength > 0 && type != TcpPdu.Type.CONTROLLER_DATA)) {
            throw new MalformedException("the target sent a PDU out of turn, or with data that it cannot have");
        }
        if (type == TcpPdu.Type.CONTROLLER_DATA) {
            NvmeCommand command = commandOf(header, Direction.IN);
            if (TcpPdu.Data.LENGTH.get(header) != dataLength) {
                throw new MalformedException("the target sent a data PDU with two different lengths");
            }
            receiver = command;
        }
    }

    /** Finds the command of a data PDU or of a request for data, and checks that the range comes next in its data. */
    private NvmeCommand commandOf(ByteBuffer header, Direction direction) throws MalformedException {
        NvmeCommand command = requireNonNull(commands).inFlight(TcpPdu.Data.COMMAND_ID.getInt(header));
        long length = TcpPdu.Data.LENGTH.get(header);
        if (command.direction != direction
                || TcpPdu.Data.OFFSET.get(header) != command.transferred
                || command.requestedEnd > command.transferred
                || length == 0
                || length > command.length - command.transferred) {
            throw new MalformedException("the target named data out of order, or beyond the end of its command");
        }
        return command;
    }

    @Override
    public void onData(ByteBuffer source, int index, int length) {
        NvmeCommand command = requireNonNull(receiver);
        command.memory.put(command.start + command.transferred, source, index, length);
        command.transferred += length;
    }

    @Override
    public void onEnd(TcpPdu.Type type, ByteBuffer header, boolean intact) throws IOException {
        if (!intact) {
            throw new MalformedException("a data digest is wrong");
        }
        switch (type) {
            case INITIALIZED -> initialize(header);
            case RESPONSE -> {
                completion.put(0, header, TcpPdu.COMMON_SIZE, Cqe.SIZE);
                complete(
                        requireNonNull(commands).inFlight(Cqe.COMMAND_ID.getInt(completion)),
                        Cqe.STATUS.getInt(completion),
                        Cqe.RESULT.get(completion));
            }
            case CONTROLLER_DATA -> {
                if (TcpPdu.IS_SUCCESS.isSet(header)) {
                    complete(requireNonNull(receiver), Status.SUCCESS.field(), 0);
                }
            }
            case READY_TO_TRANSFER -> {
                NvmeCommand command = commandOf(header, Direction.OUT);
                command.requestedEnd = command.transferred + TcpPdu.Data.LENGTH.getInt(header);
                command.transferTag = TcpPdu.Data.TRANSFER_TAG.getInt(header);
                requested.add(command);
            }
            default -> throw new MalformedException("the target sent a PDU that only a host may send");
        }
    }

    private void initialize(ByteBuffer response) throws IOException {
        TcpPdu.Framing framing = TcpPdu.Framing.parse(response);
        if (digests && !(framing.headerDigest() && framing.dataDigest())) {
            throw new RefusedException("the target does not agree to digests");
        }
        maxHostData = (int) Math.min(MAX_PDU_DATA, TcpPdu.Initialize.MAX_HOST_DATA.get(response));
        if (maxHostData < MIN_HOST_DATA) {
            throw new MalformedException("the target takes only " + maxHostData + " bytes in a PDU");
        }
        encoder.use(framing);
        decoder.use(framing);
        initialized = true;
    }

    private void complete(NvmeCommand command, int status, long result) throws MalformedException {
        boolean moved = command.transferred == command.length;
        if (command.requestedEnd > command.transferred
                || (Status.SUCCESS.matches(status) && !moved && command.origin != null)) {
            throw new MalformedException("the target answered a command after " + command.transferred + " of its "
                    + command.length + " bytes");
        }
        command.answer(status, result);
        requireNonNull(commands).completed(command);
    }

    @Override
    public void watch(EventWaiter waiter) throws IOException {
        socket.watch(waiter);
    }

    @Override
    public void close() {
        socket.close();
    }
}
