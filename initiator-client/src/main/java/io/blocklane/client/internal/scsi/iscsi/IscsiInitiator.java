package io.blocklane.client.internal.scsi.iscsi;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.blocklane.client.internal.scsi.ScsiCommand;
import io.blocklane.client.internal.scsi.ScsiTransport;
import io.blocklane.client.internal.session.Direction;
import io.blocklane.client.internal.session.EventWaiter;
import io.blocklane.client.internal.session.Login;
import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.iscsi.LoginPdu;
import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.Pdu.Word;
import io.blocklane.internal.proto.iscsi.PduDecoder;
import io.blocklane.internal.proto.iscsi.SessionParameters;
import io.blocklane.internal.proto.iscsi.TaskFunction;
import io.blocklane.internal.proto.iscsi.TextKeys;
import io.blocklane.internal.proto.scsi.Lun;
import io.blocklane.internal.proto.scsi.SenseData;
import io.blocklane.internal.verbs.RdmaException;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** An iSCSI session of one connection, at error recovery level 0. */
public final class IscsiInitiator implements ScsiTransport {
    static final int DEPTH = 128;

    private static final Duration LOGOUT_PATIENCE = Duration.ofSeconds(2);
    private static final int CONTROL_TAG = DEPTH;
    private static final int MAX_DISCOVERY_BYTES = 16 << 20;
    private static final int SCSI_EVENT = 0;
    private static final int MAX_UNANSWERED_PINGS = 64;

    /** A command in flight. Its index is its task tag. */
    private static final class Task {
        final ScsiCommand command;
        int received;
        boolean sending;

        Task(ScsiCommand command) {
            this.command = command;
        }
    }

    /** Data-Out that has yet to be sent: the rest of a first burst, or the range that an R2T asked for. */
    private static final class Burst {
        final int tag;
        final int transferTag;
        final int end;
        int offset;
        int dataSn;

        Burst(int tag, int transferTag, int offset, int end) {
            this.tag = tag;
            this.transferTag = transferTag;
            this.offset = offset;
            this.end = end;
        }
    }

    private final Datamover datamover;
    private final Pdu outgoing = new Pdu();
    private final @Nullable Task[] tasks = new Task[DEPTH];
    private final BitSet busy = new BitSet(DEPTH);
    private final Queue<Burst> bursts = new ArrayDeque<>();
    private final Queue<Pdu> pingReplies = new ArrayDeque<>();
    private final Queue<ScsiCommand> done = new ArrayDeque<>();
    private final Receiver receiver = new Receiver();
    private SessionParameters parameters = SessionParameters.DEFAULTS;
    private InitiatorLogin.@Nullable Response awaited;
    private String portalGroup = "";
    private int cmdSn = 1;
    private int maxCmdSn;
    private int expStatSn;

    private IscsiInitiator(Datamover datamover) {
        this.datamover = datamover;
    }

    /** Logs in. Takes ownership of the datamover, and closes it if the login fails. */
    public static IscsiInitiator login(Datamover datamover, Login as) throws IOException {
        IscsiInitiator session = new IscsiInitiator(datamover);
        try {
            InitiatorLogin login = new InitiatorLogin(
                    (request, text) ->
                            session.exchange(request, text, as.settings().railTimeout()),
                    as);
            session.parameters = login.run(datamover.isRdma(), as.settings().digests());
            session.portalGroup = login.portalGroup();
            datamover.use(session.parameters);
            return session;
        } catch (IOException | RuntimeException e) {
            datamover.close();
            throw e;
        }
    }

    private InitiatorLogin.Response exchange(Pdu request, ByteBuffer text, Duration timeout) throws IOException {
        awaited = null;
        datamover.send(numbered(request), text);
        await(() -> awaited != null, none -> {}, timeout);
        return requireNonNull(awaited);
    }

    /** The names of the targets, from a discovery session. */
    public List<String> sendTargets(Duration timeout) throws IOException {
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        ByteBuffer question = TextKeys.encode(Map.of(TextKeys.SEND_TARGETS, "All"));
        for (int transferTag = Pdu.NO_TAG, size = 0; question.hasRemaining() || transferTag != Pdu.NO_TAG; ) {
            InitiatorLogin.Response part =
                    exchange(Pdu.of(Pdu.TEXT, CONTROL_TAG).with(Word.TRANSFER_TAG, transferTag), question, timeout);
            cmdSn++;
            question = ByteBuffer.allocate(0);
            text.writeBytes(part.text());
            transferTag =
                    part.header().isSet(Pdu.FINAL) ? Pdu.NO_TAG : part.header().get(Word.TRANSFER_TAG);
            size += Pdu.SIZE + part.text().length;
            if (size > MAX_DISCOVERY_BYTES) {
                throw new MalformedException("the list of targets is longer than 16 MiB");
            }
        }
        return Stream.of(text.toString(UTF_8).split("\0", -1))
                .filter(pair -> pair.matches(TextKeys.TARGET_NAME + "=[!-.0-~]{1,223}"))
                .map(pair -> pair.substring(pair.indexOf('=') + 1))
                .toList();
    }

    @Override
    public void resetLogicalUnit(int lun, Duration timeout) throws IOException {
        Pdu request = Pdu.of(Pdu.TASK_MANAGEMENT, CONTROL_TAG)
                .with(Pdu.IMMEDIATE, true)
                .with(Pdu.FUNCTION, TaskFunction.LOGICAL_UNIT_RESET)
                .withLun(Lun.encode(lun))
                .with(Word.REFERENCED_TAG, Pdu.NO_TAG);
        if (exchange(request, ByteBuffer.allocate(0), timeout).header().get(Pdu.RESPONSE) != TaskFunction.COMPLETE) {
            throw new IOException("the target refused to reset the logical unit");
        }
    }

    @Override
    public boolean isRdma() {
        return datamover.isRdma();
    }

    @Override
    public String portalGroup() {
        return portalGroup;
    }

    private Pdu numbered(Pdu request) {
        return request.with(Word.CMD_SN, cmdSn).with(Word.EXP_STAT_SN, expStatSn);
    }

    @Override
    public boolean trySubmit(ScsiCommand command) throws RdmaException {
        boolean write = command.direction == Direction.OUT;
        int unsolicited = write ? Math.min(command.length, parameters.firstBurst()) : 0;
        int immediate = parameters.immediateData() ? Math.min(unsolicited, segmentLimit()) : 0;
        if (datamover.isRdma() && immediate < command.length) {
            immediate = 0; // The target has to fetch the rest by RDMA anyway.
        }
        if (parameters.initialR2t()) {
            unsolicited = immediate;
        }
        int tag = busy.nextClearBit(0);
        // Pending Data-Out goes first, because some targets expect a first burst before the next command.
        if (tag == DEPTH || maxCmdSn - cmdSn < 0 || !bursts.isEmpty() || !datamover.hasRoom(immediate)) {
            return false;
        }
        numbered(outgoing.reset(Pdu.SCSI_COMMAND, tag))
                .with(Pdu.FINAL, unsolicited == immediate)
                .with(Pdu.READ, command.direction == Direction.IN)
                .with(Pdu.WRITE, write)
                .with(Pdu.ATTRIBUTE, Pdu.SIMPLE)
                .withLun(command.lun())
                .with(Word.EXPECTED_LENGTH, command.length)
                .withCdb(command.cdb);
        if (!datamover.sendCommand(outgoing, command.memory.slice(command.start, immediate), command)) {
            return false;
        }
        cmdSn++;
        busy.set(tag);
        Task task = new Task(command);
        tasks[tag] = task;
        if (unsolicited > immediate) {
            queue(task, new Burst(tag, Pdu.NO_TAG, immediate, unsolicited));
            sendBursts();
        }
        return true;
    }

    private int segmentLimit() {
        return Math.min(parameters.sendLimit(), datamover.isRdma() ? LoginPdu.MAX_DATA : InitiatorLogin.MAX_SEGMENT);
    }

    private void queue(Task task, Burst burst) {
        task.sending = true;
        bursts.add(burst);
    }

    private void sendBursts() {
        Burst burst;
        while ((burst = bursts.peek()) != null && datamover.hasRoom(segmentLimit())) {
            Task task = requireNonNull(tasks[burst.tag]);
            int length = Math.min(burst.end - burst.offset, segmentLimit());
            outgoing.reset(Pdu.DATA_OUT, burst.tag)
                    .with(Pdu.FINAL, burst.offset + length == burst.end)
                    .withLun(task.command.lun())
                    .with(Word.TRANSFER_TAG, burst.transferTag)
                    .with(Word.EXP_STAT_SN, expStatSn)
                    .with(Word.DATA_SN, burst.dataSn++)
                    .with(Word.BUFFER_OFFSET, burst.offset);
            datamover.send(outgoing, task.command.memory.slice(task.command.start + burst.offset, length));
            burst.offset += length;
            if (burst.offset == burst.end) {
                task.sending = false;
                bursts.remove();
            }
        }
    }

    @Override
    public int poll(Consumer<ScsiCommand> completed) throws IOException {
        try {
            while (!pingReplies.isEmpty() && datamover.hasRoom(0)) {
                datamover.send(numbered(pingReplies.remove()), ByteBuffer.allocate(0));
            }
            sendBursts();
            return datamover.poll(receiver);
        } finally {
            for (ScsiCommand command = done.poll(); command != null; command = done.poll()) {
                completed.accept(command);
            }
        }
    }

    @Override
    public void watch(EventWaiter waiter) throws IOException {
        datamover.watch(waiter);
    }

    @Override
    public void forgetRetiredMemory() {
        datamover.forgetRetiredMemory();
    }

    @Override
    public void logOut() throws IOException {
        exchange(Pdu.of(Pdu.LOGOUT, CONTROL_TAG).with(Pdu.IMMEDIATE, true), ByteBuffer.allocate(0), LOGOUT_PATIENCE);
    }

    @Override
    public void close() {
        datamover.close();
    }

    private final class Receiver implements PduDecoder.Handler {
        /** Receives the current PDU's data: the caller's memory for Data-In, and a temporary buffer otherwise. */
        private ByteBuffer data = ByteBuffer.allocate(0);

        @Override
        public void onHeader(Pdu header) throws MalformedException {
            if (header.dataLength() > InitiatorLogin.MAX_SEGMENT) {
                throw new MalformedException("the target sent a PDU longer than agreed");
            }
            if (header.opcode() != Pdu.DATA_IN) {
                data = ByteBuffer.allocate(header.dataLength());
                return;
            }
            Task task = taskOf(header);
            if (task.command.direction != Direction.IN
                    || header.get(Word.BUFFER_OFFSET) != task.received
                    || header.dataLength() > task.command.length - task.received) {
                throw new MalformedException("the target sent data that does not fit its command");
            }
            data = task.command.memory.slice(task.command.start + task.received, header.dataLength());
            task.received += header.dataLength();
        }

        @Override
        public void onData(ByteBuffer source, int index, int length) {
            data.put(data.position(), source, index, length).position(data.position() + length);
        }

        @Override
        public void onEnd(Pdu header) throws IOException {
            if (header.carriesStatus()) {
                expStatSn = header.get(Word.STAT_SN) + 1;
            }
            int offered = header.get(Word.MAX_CMD_SN);
            if (offered - maxCmdSn > 0 && offered - header.get(Word.EXP_CMD_SN) >= -1) {
                maxCmdSn = offered;
            }
            switch (header.opcode()) {
                case Pdu.DATA_IN -> {
                    if (header.carriesStatus()) {
                        complete(header, null);
                    }
                }
                case Pdu.SCSI_RESPONSE -> onResponse(header);
                case Pdu.READY_TO_TRANSFER -> onReadyToTransfer(header);
                case Pdu.NOP_IN -> onPing(header);
                case Pdu.LOGIN_RESPONSE, Pdu.LOGOUT_RESPONSE, Pdu.TEXT_RESPONSE, Pdu.TASK_MANAGEMENT_RESPONSE ->
                    awaited = new InitiatorLogin.Response(header.copy(), data.array());
                case Pdu.ASYNC_MESSAGE -> {
                    if (header.getInt(Pdu.ASYNC_EVENT) != SCSI_EVENT) {
                        throw new IOException("the target is ending the session");
                    }
                }
                case Pdu.REJECT ->
                    throw new IOException("the target rejected a PDU, for reason " + header.getInt(Pdu.RESPONSE));
                default -> throw new MalformedException("the target sent a PDU of unknown type " + header.opcode());
            }
        }

        private void onResponse(Pdu header) throws IOException {
            if (header.isSet(Pdu.RESPONSE)) {
                throw new IOException("the target could not carry out a command");
            }
            int senseBytes = data.capacity() - Character.BYTES;
            complete(header, senseBytes > 0 ? SenseData.parse(data.slice(Character.BYTES, senseBytes)) : null);
        }

        private void complete(Pdu header, @Nullable SenseData sense) throws MalformedException {
            Task task = taskOf(header);
            int tag = header.taskTag();
            // Over TCP, derive the residual from the bytes received, so that a short read never passes as complete.
            boolean counted = task.command.direction == Direction.IN && !datamover.isRdma() && header.residual() >= 0;
            task.command.setOutcome(
                    header.getInt(Pdu.STATUS),
                    sense,
                    counted ? task.command.length - task.received : header.residual());
            if (task.sending) {
                bursts.removeIf(burst -> burst.tag == tag);
            }
            tasks[tag] = null;
            busy.clear(tag);
            datamover.finish(task.command);
            done.add(task.command);
        }

        private void onReadyToTransfer(Pdu header) throws MalformedException {
            Task task = taskOf(header);
            int offset = header.get(Word.BUFFER_OFFSET);
            int length = header.get(Word.DESIRED_LENGTH);
            if (task.command.direction != Direction.OUT
                    || offset < 0
                    || length <= 0
                    || length > task.command.length - offset
                    || bursts.size() >= 2 * DEPTH) {
                throw new MalformedException("the target asked for data that its command does not have");
            }
            queue(task, new Burst(header.taskTag(), header.get(Word.TRANSFER_TAG), offset, offset + length));
        }

        private void onPing(Pdu header) {
            if (header.get(Word.TRANSFER_TAG) != Pdu.NO_TAG && pingReplies.size() < MAX_UNANSWERED_PINGS) {
                pingReplies.add(Pdu.of(Pdu.NOP_OUT, Pdu.NO_TAG)
                        .with(Pdu.IMMEDIATE, true)
                        .withLun(header.lun())
                        .with(Word.TRANSFER_TAG, header.get(Word.TRANSFER_TAG)));
            }
        }

        private Task taskOf(Pdu header) throws MalformedException {
            Task task = header.taskTag() >= 0 && header.taskTag() < DEPTH ? tasks[header.taskTag()] : null;
            if (task == null) {
                throw new MalformedException("the target answered a command that we did not send");
            }
            return task;
        }
    }
}
