package io.blocklane.internal.server.scsi.iscsi.tcp;

import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.Pdu.Word;
import io.blocklane.internal.proto.iscsi.SessionParameters;
import io.blocklane.internal.server.net.tcp.SocketWriter;
import io.blocklane.internal.server.net.tcp.ZeroCopySends;
import io.blocklane.internal.server.scsi.core.TaskSet;
import io.blocklane.internal.server.scsi.iscsi.session.IscsiSession;
import io.blocklane.internal.server.scsi.iscsi.session.IscsiTask;
import io.blocklane.internal.server.scsi.iscsi.session.Negotiation;
import java.nio.ByteBuffer;
import java.util.function.IntPredicate;

/** An iSCSI command over TCP. Its data-in is sent in Data-In PDUs, and its data-out is solicited with R2T PDUs. */
final class TcpTask extends IscsiTask {
    private static final ByteBuffer NO_DATA = ByteBuffer.allocate(0);

    /** How data gets to the socket. See {@link SocketWriter}. */
    private enum SendMode {
        COPY,
        IN_PLACE,
        ZERO_COPY
    }

    private final SessionParameters parameters;
    private final TcpDatamover connection;
    private final ZeroCopySends zeroCopySends;
    private final Pdu header = new Pdu();
    private final ByteBuffer segment;
    private final Runnable onSent;
    /** An initiator that has acknowledged a later status has read the data of the status with this number. */
    private final IntPredicate isRead;
    /** The DataSN of the next Data-In PDU or, for a write, the R2TSN of the next R2T. */
    private int nextDataSn;

    TcpTask(
            IscsiSession session,
            TaskSet set,
            TcpDatamover connection,
            ZeroCopySends zeroCopySends,
            ByteBuffer memory,
            int firstBurstOffset) {
        super(session, set, memory, firstBurstOffset, Negotiation.TCP_FIRST_BURST);
        this.connection = connection;
        this.zeroCopySends = zeroCopySends;
        parameters = session.parameters();
        segment = memory.duplicate();
        isRead = statSn -> connection.numbers().isAcknowledged(statSn + 1);
        Runnable release = this::responseSent;
        onSent = () -> connection.execute(release);
    }

    @Override
    protected void onCommand(boolean write, long expectedLength, int unsolicitedLength) {
        nextDataSn = 0;
        zeroCopySends.collectWhile(isRead);
    }

    @Override
    protected void solicit(int offset) {
        int length = Math.min(pieceEnd() - offset, parameters.maxBurst());
        header.reset(Pdu.READY_TO_TRANSFER, taskTag())
                .withLun(lunField())
                .with(Word.TRANSFER_TAG, expectSolicited(offset + length))
                .with(Word.DATA_SN, nextDataSn++)
                .with(Word.BUFFER_OFFSET, offset)
                .with(Word.DESIRED_LENGTH, length);
        connection.writer().copy(header, NO_DATA);
    }

    @Override
    protected boolean canStopReceiving() {
        return true;
    }

    @Override
    protected void sendPiece() {
        sendData(SendMode.IN_PLACE, false);
        connection.writer().whenSent(() -> connection.execute(this::pieceSent));
    }

    @Override
    protected void sendResponse() {
        SendMode mode = chooseSendMode();
        if (mode != SendMode.IN_PLACE) {
            leaveWindow();
        }
        if (dataInLength() == 0) {
            ByteBuffer sense = buildResponse(header);
            connection.writer().copy(header.with(Word.DATA_SN, nextDataSn), sense);
        } else {
            sendData(mode, true);
        }
        if (mode == SendMode.ZERO_COPY) {
            zeroCopySends.take(data(), connection.responsesSent() - 1);
            keepData();
        }
        // Send at once, while the data is in the CPU's cache, and so that the next read reuses the same pages of the
        // pool.
        if (mode != SendMode.IN_PLACE || connection.writer().trySendAll()) {
            responseSent();
        } else {
            connection.writer().whenSent(onSent);
        }
    }

    private SendMode chooseSendMode() {
        if (dataInLength() <= SocketWriter.MAX_COPIED_BYTES) {
            return SendMode.COPY;
        }
        boolean large = Math.min(dataInLength(), parameters.sendLimit()) >= SocketWriter.MIN_ZERO_COPY_BYTES;
        return large && zeroCopySends.canTake(data()) ? SendMode.ZERO_COPY : SendMode.IN_PLACE;
    }

    /**
     * Sends the current piece in Data-In PDUs. Only a command that succeeded has data, so the last PDU can carry the
     * status.
     */
    private void sendData(SendMode mode, boolean lastPiece) {
        int total = dataInLength();
        for (int offset = 0; offset < total; ) {
            int burstEnd = Math.min(total, (offset / parameters.maxBurst() + 1) * parameters.maxBurst());
            int end = Math.min(burstEnd, offset + parameters.sendLimit());
            header.reset(Pdu.DATA_IN, taskTag())
                    .with(Pdu.FINAL, end == burstEnd)
                    .with(Word.TRANSFER_TAG, Pdu.NO_TAG)
                    .with(Word.DATA_SN, nextDataSn++)
                    .with(Word.BUFFER_OFFSET, pieceStart() + offset);
            if (end == total && lastPiece) {
                header.with(Pdu.HAS_STATUS, true).with(Pdu.STATUS, status()).withResidual(residual());
            }
            segment.limit(data().start() + end).position(data().start() + offset);
            switch (mode) {
                case COPY -> connection.writer().copy(header, segment);
                case IN_PLACE -> connection.writer().sendInPlace(header, segment);
                case ZERO_COPY ->
                    connection.writer().sendZeroCopy(header, segment, data().address(offset, end - offset));
            }
            offset = end;
        }
    }
}
