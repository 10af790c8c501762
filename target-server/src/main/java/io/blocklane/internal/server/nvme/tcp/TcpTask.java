package io.blocklane.internal.server.nvme.tcp;

import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.nvme.Cqe;
import io.blocklane.internal.proto.nvme.Sqe;
import io.blocklane.internal.proto.nvme.Status;
import io.blocklane.internal.proto.nvme.TcpPdu;
import io.blocklane.internal.proto.nvme.TcpPduEncoder;
import io.blocklane.internal.server.net.tcp.SocketWriter;
import io.blocklane.internal.server.net.tcp.ZeroCopySends;
import io.blocklane.internal.server.nvme.controller.NvmeQueue;
import io.blocklane.internal.server.nvme.controller.NvmeTask;
import java.nio.ByteBuffer;

/**
 * An NVMe command over TCP. Data from the host comes in the capsule, or in H2CData PDUs that answer one R2T. Data for
 * the host goes in one C2HData PDU.
 */
final class TcpTask extends NvmeTask {
    private static final int NO_SLOT = -1;

    private final TcpQueue connection;
    private final ByteBuffer memory;
    private final ZeroCopySends zeroCopySends;
    private final int transferTag;
    private final ByteBuffer segment;
    private final ByteBuffer place;
    private final ByteBuffer entry = ByteBuffer.allocate(Cqe.SIZE);
    private final Runnable onSent;
    /** Where the in-capsule data is in the connection's memory. */
    private int slot = NO_SLOT;

    private int capsuleBytes;
    private boolean awaitingData;

    // The part of the connection's memory that the host's data goes to, and how much of it has arrived.
    private int receiveStart;
    private int received;

    TcpTask(TcpQueue connection, NvmeQueue queue, ByteBuffer memory, ZeroCopySends zeroCopySends, int transferTag) {
        super(queue, memory);
        this.connection = connection;
        this.memory = memory;
        this.zeroCopySends = zeroCopySends;
        this.transferTag = transferTag;
        segment = memory.duplicate();
        place = memory.duplicate();
        Runnable release = this::responseSent;
        onSent = () -> connection.execute(release);
    }

    void beginCapsule(ByteBuffer header, int dataLength) {
        command().put(0, header, TcpPdu.COMMON_SIZE, Sqe.SIZE);
        // A host reuses a command's id only when it has read the answer, and so everything that came before that.
        zeroCopySends.collectThrough(commandId());
        capsuleBytes = dataLength;
        slot = dataLength == 0 ? NO_SLOT : connection.takeSlot();
        receiveStart = slot;
        received = 0;
    }

    boolean isAwaitingData() {
        return awaitingData;
    }

    boolean isNext(long offset, int length) {
        return offset == received && length <= transferLength() - received;
    }

    ByteBuffer placeOfNext(int length) {
        return place.limit(receiveStart + received + length).position(receiveStart + received);
    }

    @SuppressWarnings("ReferenceEquality") // the buffer's identity is the signal
    void take(ByteBuffer source, int index, int length) {
        if (source != place) {
            memory.put(receiveStart + received, source, index, length);
        }
        received += length;
    }

    void endPdu(boolean intact) throws MalformedException {
        if (!awaitingData) {
            start(Sqe.Sgl.LENGTH.get(command()), intact ? checkDescriptor() : Status.TRANSIENT_TRANSPORT_ERROR);
            return;
        }
        if (!intact) {
            fail(Status.TRANSIENT_TRANSPORT_ERROR);
        }
        if (received == transferLength()) {
            awaitingData = false;
            dataReceived();
        }
    }

    private Status checkDescriptor() {
        long length = Sqe.Sgl.LENGTH.get(command());
        int type = Sqe.Sgl.TYPE.getInt(command());
        if (length == 0 || type == Sqe.Sgl.TRANSPORT) {
            return capsuleBytes == 0 ? Status.SUCCESS : Status.INVALID_DATA_LENGTH;
        }
        if (type != Sqe.Sgl.IN_CAPSULE || !Sqe.sendsData(command())) {
            return Status.INVALID_SGL_TYPE;
        }
        if (Sqe.Sgl.ADDRESS.isSet(command())) {
            return Status.INVALID_SGL_OFFSET;
        }
        return length == capsuleBytes ? Status.SUCCESS : Status.INVALID_DATA_LENGTH;
    }

    @Override
    protected int bufferBytes() {
        return slot == NO_SLOT ? transferLength() : 0;
    }

    @Override
    protected void receiveData() {
        if (slot != NO_SLOT) {
            data().moveTo(slot, capsuleBytes);
            dataReceived();
        } else if (hasDataOut()) {
            awaitingData = true;
            receiveStart = data().start();
            ByteBuffer request = connection.encoder().begin(TcpPdu.Type.READY_TO_TRANSFER);
            TcpPdu.Data.COMMAND_ID.put(request, commandId());
            TcpPdu.Data.TRANSFER_TAG.put(request, transferTag);
            TcpPdu.Data.LENGTH.put(request, transferLength());
            connection.sendHeader();
        } else {
            dataReceived();
        }
    }

    @Override
    protected void sendResponse() {
        if (slot != NO_SLOT) {
            connection.returnSlot(slot);
            slot = NO_SLOT;
        }
        complete(entry);
        int length = dataInLength();
        // Without flow control, a completion entry that only reports success may be left out.
        boolean dataSuffices = length > 0 && isPlainSuccess() && !queue().hasFlowControl();
        boolean inPlace = length > 0 && sendData(length, dataSuffices);
        if (!dataSuffices) {
            connection.encoder().begin(TcpPdu.Type.RESPONSE).put(TcpPdu.COMMON_SIZE, entry, 0, Cqe.SIZE);
            connection.sendHeader();
        }
        // Send at once, while the data is in the CPU's cache, and so that the next read reuses the same pages.
        if (!inPlace || connection.writer().trySendAll()) {
            responseSent();
        } else {
            connection.writer().whenSent(onSent);
        }
    }

    /** Returns whether the task's buffer is in use until the socket has taken the data. See {@link SocketWriter}. */
    private boolean sendData(int length, boolean success) {
        TcpPduEncoder encoder = connection.encoder();
        ByteBuffer header = encoder.begin(TcpPdu.Type.CONTROLLER_DATA);
        TcpPdu.IS_LAST.put(header, true);
        TcpPdu.IS_SUCCESS.put(header, success);
        TcpPdu.Data.COMMAND_ID.put(header, commandId());
        TcpPdu.Data.LENGTH.put(header, length);
        segment.limit(data().start() + length).position(data().start());
        ByteBuffer head = encoder.head(length);
        ByteBuffer tail = encoder.tail(segment);
        if (length <= SocketWriter.MAX_COPIED_BYTES) {
            connection.writer().copy(head, segment, tail);
            return false;
        }
        if (length >= SocketWriter.MIN_ZERO_COPY_BYTES && !queue().isAdmin() && zeroCopySends.canTake(data())) {
            connection.writer().sendZeroCopy(head, segment, data().address(0, length), tail);
            zeroCopySends.take(data(), commandId());
            keepData();
            return false;
        }
        connection.writer().sendInPlace(head, segment, tail);
        return true;
    }

    @Override
    protected void finished() {
        connection.recycle(this);
    }
}
