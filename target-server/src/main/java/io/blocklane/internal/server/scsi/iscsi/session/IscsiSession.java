package io.blocklane.internal.server.scsi.iscsi.session;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.Pdu.Word;
import io.blocklane.internal.proto.iscsi.PduDecoder;
import io.blocklane.internal.proto.iscsi.SessionParameters;
import io.blocklane.internal.server.scsi.core.TaskSet;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The full feature phase of a session, which has exactly one connection. A SCSI Command PDU takes a free
 * {@link IscsiTask}, and Data-Out PDUs go to the task that awaits them. All other requests go to
 * {@link SessionControl}. Only the poller thread uses this class.
 */
public final class IscsiSession implements PduDecoder.Handler {
    private static final int IMMEDIATE_TASKS = 8;
    public static final int TASKS = SequenceNumbers.WINDOW + IMMEDIATE_TASKS;

    private enum Receiving {
        NOTHING,
        COMMAND,
        DATA_OUT,
        CONTROL
    }

    private final Datamover mover;
    private final SequenceNumbers numbers;
    private final Login.Result login;
    private final SessionControl control;
    /** Tasks are reused last in, first out, which keeps the working set of memory small. */
    private final Deque<IscsiTask> freeTasks = new ArrayDeque<>();

    private final List<IscsiTask> awaitingData = new ArrayList<>();
    private Receiving receiving = Receiving.NOTHING;
    private @Nullable IscsiTask receiver;
    private ByteBuffer controlData = ByteBuffer.allocate(0);
    private int immediateTasks;
    private int lastTransferTag;

    IscsiSession(IscsiTarget service, Datamover mover, SequenceNumbers numbers, Login.Result login) {
        this.mover = mover;
        this.numbers = numbers;
        this.login = login;
        control = new SessionControl(service, mover, login);
    }

    TaskSet createTasks() throws IOException {
        TaskSet tasks = mover.createTasks(this);
        control.manage(tasks);
        return tasks;
    }

    public SessionParameters parameters() {
        return login.parameters();
    }

    @Override
    public void onHeader(Pdu header) throws MalformedException {
        if (header.dataLength() > login.receiveLimit()) {
            throw new MalformedException(
                    "a PDU claims " + header.dataLength() + " bytes, and the limit is " + login.receiveLimit());
        }
        receiving = Receiving.NOTHING;
        receiver = null;
        if (header.opcode() == Pdu.DATA_OUT) {
            onDataOutHeader(header);
        } else if (!SessionControl.isNumbered(header) || numbers.accept(header)) {
            if (header.opcode() == Pdu.SCSI_COMMAND
                    && login.target() != null
                    && (!header.isSet(Pdu.IMMEDIATE) || immediateTasks < IMMEDIATE_TASKS)) {
                onCommandHeader(header);
            } else {
                receiving = Receiving.CONTROL;
                controlData = ByteBuffer.allocate(header.dataLength());
            }
        }
    }

    private void onCommandHeader(Pdu header) throws MalformedException {
        IscsiTask task = freeTasks.pop();
        if (header.isSet(Pdu.IMMEDIATE)) {
            immediateTasks++;
        } else {
            numbers.occupy();
        }
        task.onCommandHeader(header);
        receiver = task;
        receiving = Receiving.COMMAND;
    }

    /**
     * Finds the task that a Data-Out PDU belongs to. Data for a command that was aborted or ignored may still arrive,
     * and is dropped.
     */
    private void onDataOutHeader(Pdu header) throws MalformedException {
        for (int i = 0; i < awaitingData.size(); i++) {
            IscsiTask task = awaitingData.get(i);
            if (task.taskTag() == header.taskTag() && task.transferTag() == header.get(Word.TRANSFER_TAG)) {
                task.onDataOutHeader(header);
                receiver = task;
                receiving = Receiving.DATA_OUT;
                return;
            }
        }
    }

    @Override
    public void onData(ByteBuffer source, int index, int length) {
        if (receiver != null) {
            receiver.onData(source, index, length);
        } else if (receiving == Receiving.CONTROL) {
            controlData.put(source.slice(index, length));
        }
    }

    @Nullable
    ByteBuffer placeOfNextData(int length) {
        return receiver == null ? null : receiver.placeOfNextData(length);
    }

    @Override
    public void onEnd(Pdu header) throws MalformedException {
        switch (receiving) {
            case COMMAND -> requireNonNull(receiver).onCommandEnd(header);
            case DATA_OUT -> requireNonNull(receiver).onDataOutEnd();
            case CONTROL -> control.onRequest(header, controlData.array());
            case NOTHING -> {}
        }
    }

    void ping() {
        mover.send(Pdu.of(Pdu.NOP_IN, Pdu.NO_TAG).with(Word.TRANSFER_TAG, nextTransferTag()), ByteBuffer.allocate(0));
    }

    int nextTransferTag() {
        lastTransferTag = (lastTransferTag + 1) & Integer.MAX_VALUE;
        return lastTransferTag;
    }

    void awaitData(IscsiTask task) {
        awaitingData.add(task);
    }

    void stopAwaitingData(IscsiTask task) {
        awaitingData.remove(task);
        // An abort can come in the middle of a PDU. Drop the rest, because the buffer then goes to another task.
        if (receiver == task && receiving == Receiving.DATA_OUT) {
            receiver = null;
            receiving = Receiving.NOTHING;
        }
    }

    void leaveWindow(boolean immediate) {
        if (immediate) {
            immediateTasks--;
        } else {
            numbers.vacate();
        }
    }

    void addFree(IscsiTask task) {
        freeTasks.push(task);
    }

    /**
     * Tells the initiator that a closed command window has opened. When no response is due that could carry the new
     * MaxCmdSN, only a NOP-In can do so.
     */
    void reopenWindow() {
        if (numbers.claimWindowUpdate()) {
            mover.send(Pdu.of(Pdu.NOP_IN, Pdu.NO_TAG).with(Word.TRANSFER_TAG, Pdu.NO_TAG), ByteBuffer.allocate(0));
        }
    }
}
