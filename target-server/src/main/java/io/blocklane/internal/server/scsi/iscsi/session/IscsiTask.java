package io.blocklane.internal.server.scsi.iscsi.session;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.Pdu.Word;
import io.blocklane.internal.proto.iscsi.SessionParameters;
import io.blocklane.internal.server.scsi.core.ScsiTask;
import io.blocklane.internal.server.scsi.core.TaskSet;
import java.nio.ByteBuffer;
import java.util.Objects;

/**
 * One SCSI command of an iSCSI session. The task collects the command's immediate and unsolicited data, and then
 * solicits the rest through its datamover.
 *
 * <p>Unsolicited data cannot be held back until the pool has room, so each task has its own buffer for the first burst.
 * A write that fits in that buffer needs nothing from the pool.
 */
public abstract class IscsiTask extends ScsiTask {
    private static final ByteBuffer NO_SENSE = ByteBuffer.allocate(0);

    private final IscsiSession session;
    private final BufferSlice firstBurst;
    private final ByteBuffer place;
    private BufferSlice destination;
    private int taskTag;
    private long lunField;
    private boolean immediate;
    private boolean inWindow;
    private boolean admitted;
    private int unsolicited;
    private int received;
    private int burstEnd;
    private int transferTag;
    private int nextDataSn;

    @SuppressWarnings("this-escape")
    protected IscsiTask(
            IscsiSession session, TaskSet set, ByteBuffer memory, int firstBurstOffset, int firstBurstBytes) {
        super(set, memory);
        this.session = session;
        place = memory.duplicate();
        firstBurst = new BufferSlice(memory);
        firstBurst.moveTo(firstBurstOffset, firstBurstBytes);
        destination = firstBurst;
        session.addFree(this);
    }

    /** Lets the datamover note what came with the command's header. */
    protected void onCommand(boolean write, long expectedLength, int unsolicitedLength) throws MalformedException {}

    /**
     * Brings the command's data from {@code offset} up to {@link #pieceEnd} into {@link #data}, then calls
     * {@link #dataReceived}.
     */
    protected abstract void solicit(int offset);

    void onCommandHeader(Pdu header) throws MalformedException {
        SessionParameters agreed = session.parameters();
        taskTag = header.taskTag();
        lunField = header.lun();
        immediate = header.isSet(Pdu.IMMEDIATE);
        inWindow = true;
        admitted = false;
        boolean write = header.isSet(Pdu.WRITE);
        int allowed =
                write ? (int) Math.min(expectedLength(header), Math.min(agreed.firstBurst(), firstBurst.length())) : 0;
        if (header.dataLength() > (agreed.immediateData() ? allowed : 0)) {
            throw new MalformedException(
                    "a command has more immediate data than was agreed, or than it expects to send");
        }
        unsolicited = header.isSet(Pdu.FINAL) || !write ? header.dataLength() : allowed;
        if (unsolicited > header.dataLength() && agreed.initialR2t()) {
            throw new MalformedException("a command announces unsolicited data, which was not agreed");
        }
        destination = firstBurst;
        transferTag = Pdu.NO_TAG;
        received = 0;
        onCommand(write, expectedLength(header), unsolicited);
    }

    private static long expectedLength(Pdu command) {
        return command.isSet(Pdu.READ) || command.isSet(Pdu.WRITE)
                ? Integer.toUnsignedLong(command.get(Word.EXPECTED_LENGTH))
                : 0;
    }

    void onCommandEnd(Pdu header) {
        if (received < unsolicited) {
            expectBurst(Pdu.NO_TAG, unsolicited);
        }
        header.copyCdbTo(cdb());
        start(
                taskTag,
                lunField,
                header.isSet(Pdu.WRITE),
                expectedLength(header),
                header.getInt(Pdu.ATTRIBUTE) == Pdu.ORDERED,
                header.get(Word.EXP_STAT_SN));
    }

    void onDataOutHeader(Pdu header) throws MalformedException {
        if (header.get(Word.DATA_SN) != nextDataSn++ || header.get(Word.BUFFER_OFFSET) != received) {
            throw new MalformedException("a Data-Out PDU is out of sequence");
        }
        int end = received + header.dataLength();
        if (end > burstEnd || (header.isSet(Pdu.FINAL) && end < burstEnd)) {
            throw new MalformedException("a burst of data is not of the agreed length");
        }
    }

    /**
     * Returns the memory that the next bytes of data belong in. If {@link #onData} is given this very buffer, it knows
     * that they are in place.
     */
    ByteBuffer placeOfNextData(int length) {
        int start = destination.start() + Objects.checkFromIndexSize(destinationOffset(), length, destination.length());
        return place.limit(start + length).position(start);
    }

    @SuppressWarnings("ReferenceEquality") // the buffer's identity is the signal
    void onData(ByteBuffer source, int index, int length) {
        if (source != place) {
            destination.put(destinationOffset(), source, index, length);
        }
        received += length;
    }

    private int destinationOffset() {
        return received - (transferTag == Pdu.NO_TAG ? 0 : pieceStart());
    }

    void onDataOutEnd() {
        if (received < burstEnd) {
            return;
        }
        session.stopAwaitingData(this);
        if (transferTag == Pdu.NO_TAG) {
            proceed();
        } else if (received < pieceEnd()) {
            solicit(received);
        } else {
            dataReceived();
        }
    }

    /** Starts to expect Data-Out PDUs up to the offset {@code end}, and returns the target transfer tag for the R2T. */
    protected final int expectSolicited(int end) {
        destination = data();
        expectBurst(session.nextTransferTag(), end);
        return transferTag;
    }

    private void expectBurst(int tag, int end) {
        transferTag = tag;
        burstEnd = end;
        nextDataSn = 0;
        session.awaitData(this);
    }

    private boolean fitsFirstBurst() {
        return isDataOut() && unsolicited == transferLength();
    }

    @Override
    protected final int bufferBytes() {
        return fitsFirstBurst() ? 0 : transferLength();
    }

    @Override
    protected final void receiveData() {
        admitted = true;
        proceed();
    }

    @Override
    protected final void receivePiece() {
        solicit(pieceStart());
    }

    /** Continues the command if the task has both its buffer and all of its unsolicited data. */
    private void proceed() {
        if (!admitted || received < unsolicited) {
            return;
        }
        if (fitsFirstBurst()) {
            data().moveTo(firstBurst.start(), unsolicited);
        } else if (isDataOut()) {
            data().put(0, firstBurst, 0, unsolicited);
            solicit(unsolicited);
            return;
        }
        dataReceived();
    }

    @Override
    protected final void finished(boolean answered) {
        session.stopAwaitingData(this);
        leaveWindow();
        session.addFree(this);
        session.reopenWindow();
    }

    /**
     * Frees the task's slot in the command window. Calling this before sending the response lets the response itself
     * reopen the window. That is safe only if the task is finished before more input is read.
     */
    protected final void leaveWindow() {
        if (inWindow) {
            inWindow = false;
            session.leaveWindow(immediate);
        }
    }

    protected final int taskTag() {
        return taskTag;
    }

    protected final long lunField() {
        return lunField;
    }

    int transferTag() {
        return transferTag;
    }

    /** Makes {@code header} the command's SCSI Response, and returns the data that goes with it. */
    protected final ByteBuffer buildResponse(Pdu header) {
        header.reset(Pdu.SCSI_RESPONSE, taskTag).with(Pdu.STATUS, status()).withResidual(residual());
        ByteBuffer sense = senseBytes();
        return sense == null
                ? NO_SENSE
                : ByteBuffer.allocate(Character.BYTES + sense.limit())
                        .putChar((char) sense.limit())
                        .put(sense)
                        .flip();
    }
}
