package io.blocklane.system;

import static io.blocklane.system.RawIscsiInitiator.NOTHING;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blocklane.client.internal.scsi.ScsiCommand;
import io.blocklane.client.internal.scsi.iscsi.Datamover;
import io.blocklane.client.internal.scsi.iscsi.IserDatamover;
import io.blocklane.client.internal.scsi.iscsi.TcpDatamover;
import io.blocklane.client.internal.session.CommandData;
import io.blocklane.client.internal.session.Direction;
import io.blocklane.client.internal.session.EventWaiter;
import io.blocklane.client.internal.session.MemoryPool;
import io.blocklane.client.internal.session.TargetUri;
import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.iscsi.LoginPdu;
import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.Pdu.Word;
import io.blocklane.internal.proto.iscsi.PduDecoder;
import io.blocklane.internal.proto.iscsi.TextKeys;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Lun;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.ScsiStatus;
import io.blocklane.internal.proto.scsi.SenseData;
import io.blocklane.internal.verbs.Fabric;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** An iSCSI initiator, over TCP or iSER, that sends whatever a test tells it to. */
public final class RawIscsiInitiator implements AutoCloseable {
    public static final byte[] NOTHING = new byte[0];
    private static final Duration PATIENCE = Duration.ofSeconds(60);
    private static final int LARGE = 256 << 10;
    private static final int SEGMENT = LoginPdu.MAX_DATA;

    @SuppressWarnings("ArrayRecordComponent")
    public record Reply(Pdu header, byte[] data) {
        public Map<String, String> keys() throws MalformedException {
            return TextKeys.parse(data);
        }

        public int loginStatus() {
            return header.getInt(LoginPdu.STATUS);
        }
    }

    public record Outcome(int status, SenseData sense, long residual, ByteBuffer data) {
        public byte[] good() {
            assertThat(status)
                    .as(sense == null ? "the status" : sense.describe())
                    .isEqualTo(ScsiStatus.GOOD);
            byte[] bytes = new byte[data.limit() - (int) Math.max(0, residual)];
            data.get(0, bytes);
            return bytes;
        }
    }

    private final Datamover wire;
    private final EventWaiter waiter;
    private final TargetUri uri;
    private final String name;
    private final Queue<Reply> replies = new ArrayDeque<>();
    private int expStatSn;
    private int maxCmdSn;
    private final Map<Integer, ScsiCommand> commands = new HashMap<>();
    private final PduDecoder.Handler receiver = new PduDecoder.Handler() {
        private ByteBuffer data;

        @Override
        public void onHeader(Pdu header) {
            data = ByteBuffer.allocate(header.dataLength());
        }

        @Override
        public void onData(ByteBuffer source, int index, int length) {
            data.put(source.slice(index, length));
        }

        @Override
        public void onEnd(Pdu header) {
            replies.add(new Reply(header.copy(), data.array()));
            maxCmdSn = header.get(Word.MAX_CMD_SN);
            expStatSn = header.carriesStatus() ? header.get(Word.STAT_SN) + 1 : expStatSn;
        }
    };
    private int lun;
    private int cmdSn;
    private int nextTag = 1;

    /** Connections under one {@code host} share their ISID, so a later one reinstates the session. */
    public RawIscsiInitiator(Fabric fabric, String uri, String host) throws IOException {
        this.uri = TargetUri.parse(uri);
        lun = this.uri.lun();
        name = iqn(host);
        wire = uri.startsWith("iser")
                ? new IserDatamover(fabric, this.uri.resolve(), 0, PATIENCE)
                : new TcpDatamover(this.uri.resolve(), 0, PATIENCE);
        waiter = EventWaiter.open(!wire.isRdma(), wire.isRdma());
    }

    public static String iqn(String host) {
        return "iqn.2026-12.test:" + host;
    }

    public static byte[] text(String... pairs) {
        return Stream.of(pairs)
                .map(pair -> pair + "\0")
                .collect(Collectors.joining())
                .getBytes(UTF_8);
    }

    public static Pdu loginRequest(int stage, int nextStage) {
        return Pdu.of(Pdu.LOGIN, 0)
                .with(Pdu.IMMEDIATE, true)
                .with(Pdu.FINAL, nextStage != stage)
                .with(LoginPdu.CURRENT_STAGE, stage)
                .with(LoginPdu.NEXT_STAGE, nextStage)
                .with(LoginPdu.ISID, 1);
    }

    /** The keys that open a normal session, and then {@code more}. */
    public byte[] introduction(String... more) {
        return text(Stream.concat(Stream.of("InitiatorName=" + name, "TargetName=" + uri.target()), Stream.of(more))
                .toArray(String[]::new));
    }

    /** In one step, without authentication. */
    public Reply attemptLogin(String... keys) throws IOException {
        return exchange(
                loginRequest(LoginPdu.OPERATIONAL, LoginPdu.FULL_FEATURE),
                introduction(
                        Stream.concat(Stream.of(keys), wire.isRdma() ? Stream.of("RDMAExtensions=Yes") : Stream.of())
                                .toArray(String[]::new)));
    }

    /** Also takes the unit attention that every new nexus has. */
    public RawIscsiInitiator login(String... keys) throws IOException {
        assertThat(attemptLogin(keys).loginStatus()).isZero();
        run(Cdb.of(Opcode.TEST_UNIT_READY));
        return this;
    }

    public RawIscsiInitiator loginForDiscovery(String... keys) throws IOException {
        byte[] text = text(Stream.concat(Stream.of("InitiatorName=" + name, "SessionType=Discovery"), Stream.of(keys))
                .toArray(String[]::new));
        assertThat(exchange(loginRequest(LoginPdu.OPERATIONAL, LoginPdu.FULL_FEATURE), text)
                        .loginStatus())
                .isZero();
        return this;
    }

    /** The parts of the answer to SendTargets. */
    public List<String> sendTargets() throws IOException {
        List<String> parts = new ArrayList<>();
        Reply reply = exchange(request(Pdu.TEXT).with(Word.TRANSFER_TAG, Pdu.NO_TAG), text("SendTargets=All"));
        for (; ; ) {
            parts.add(new String(reply.data(), UTF_8));
            if (reply.header().isSet(Pdu.FINAL)) {
                return parts;
            }
            reply = exchange(
                    request(Pdu.TEXT)
                            .with(Word.TASK_TAG, reply.header().taskTag())
                            .with(Word.TRANSFER_TAG, reply.header().get(Word.TRANSFER_TAG)),
                    NOTHING);
        }
    }

    /** For the requests from now on. */
    public void useLun(int number) {
        lun = number;
    }

    /** Under a fresh tag and the next command number. */
    public Pdu request(int opcode) {
        return Pdu.of(opcode, nextTag++)
                .withLun(Lun.encode(lun))
                .with(Word.CMD_SN, cmdSn++)
                .with(Word.EXP_STAT_SN, expStatSn);
    }

    public void send(Pdu header, byte[] data) throws IOException {
        awaitRoom(data.length);
        wire.send(header, ByteBuffer.wrap(data));
        poll();
    }

    /** A last reply and the end of the connection can come in one poll. The reply then goes first. */
    private int poll() throws IOException {
        int before = replies.size();
        try {
            return wire.poll(receiver);
        } catch (IOException e) {
            if (replies.size() == before) {
                throw e;
            }
            return replies.size() - before;
        }
    }

    private void awaitRoom(int bytes) throws IOException {
        while (!wire.hasRoom(bytes)) {
            wire.poll(receiver);
        }
    }

    public Reply receive() throws IOException {
        long deadline = System.nanoTime() + PATIENCE.toNanos();
        while (replies.isEmpty()) {
            assertThat(deadline - System.nanoTime()).as("time left for a reply").isPositive();
            if (poll() == 0) {
                wire.watch(waiter);
                waiter.sleep(100);
            }
        }
        return replies.remove();
    }

    public Reply exchange(Pdu header, byte[] data) throws IOException {
        send(header, data);
        return receive();
    }

    /** Sends a command, with as much immediate data as fits, and returns its tag. */
    public int start(Cdb cdb, Direction direction, byte[] data) throws IOException {
        // The target ignores a command beyond its window, which over RDMA can trail the responses.
        while (cmdSn - maxCmdSn > 0) {
            wire.poll(receiver);
        }
        ScsiCommand command = data.length >= LARGE
                ? pooled(cdb, direction, data)
                : new ScsiCommand(
                        cdb,
                        data.length == 0 ? Direction.NONE : direction,
                        CommandData.of(ByteBuffer.allocateDirect(data.length).put(0, data)));
        ByteBuffer memory = command.memory;
        Pdu header = request(Pdu.SCSI_COMMAND)
                .with(Pdu.READ, direction == Direction.IN)
                .with(Pdu.WRITE, direction == Direction.OUT)
                .with(Word.EXPECTED_LENGTH, data.length)
                .withCdb(cdb);
        commands.put(header.taskTag(), command);
        awaitRoom(SEGMENT);
        assertThat(wire.sendCommand(
                        header,
                        memory.slice(0, direction == Direction.OUT ? Math.min(data.length, SEGMENT) : 0),
                        command))
                .as("room for the data")
                .isTrue();
        poll();
        return header.taskTag();
    }

    /** A command whose memory is opened to an RDMA target as it is. */
    private static ScsiCommand pooled(Cdb cdb, Direction direction, byte[] data) {
        MemoryPool.Memory memory = new MemoryPool().take(data.length);
        return new ScsiCommand(
                cdb,
                direction,
                new CommandData(memory.bytes.put(0, data).slice(0, data.length), 0, data.length, memory));
    }

    /** Moves data as the target asks, until some command has its status. */
    public Outcome finish() throws IOException {
        for (; ; ) {
            Reply reply = receive();
            Pdu header = reply.header();
            ScsiCommand command = commands.get(header.taskTag());
            if (header.opcode() == Pdu.READY_TO_TRANSFER) {
                sendBurst(header, command.memory);
            } else if (header.opcode() == Pdu.DATA_IN) {
                command.memory.put(header.get(Word.BUFFER_OFFSET), reply.data());
            }
            if (header.carriesStatus()) {
                commands.remove(header.taskTag());
                wire.finish(command);
                boolean failed = header.getInt(Pdu.STATUS) == ScsiStatus.CHECK_CONDITION;
                ByteBuffer sense = ByteBuffer.wrap(reply.data());
                return new Outcome(
                        header.getInt(Pdu.STATUS),
                        failed ? SenseData.parse(sense.slice(Character.BYTES, sense.getChar())) : null,
                        header.residual(),
                        command.memory);
            }
        }
    }

    public static Pdu dataOut(Pdu readyToTransfer, int dataSn, int skip) {
        return Pdu.of(Pdu.DATA_OUT, readyToTransfer.taskTag())
                .with(Pdu.FINAL, false)
                .with(Word.TRANSFER_TAG, readyToTransfer.get(Word.TRANSFER_TAG))
                .with(Word.DATA_SN, dataSn)
                .with(Word.BUFFER_OFFSET, readyToTransfer.get(Word.BUFFER_OFFSET) + skip);
    }

    public void sendBurst(Pdu readyToTransfer, ByteBuffer memory) throws IOException {
        int length = readyToTransfer.get(Word.DESIRED_LENGTH);
        for (int done = 0; done < length; done += SEGMENT) {
            byte[] segment = new byte[Math.min(SEGMENT, length - done)];
            memory.get(readyToTransfer.get(Word.BUFFER_OFFSET) + done, segment);
            send(dataOut(readyToTransfer, done / SEGMENT, done).with(Pdu.FINAL, done + SEGMENT >= length), segment);
        }
    }

    public Outcome run(Cdb cdb) throws IOException {
        start(cdb, Direction.NONE, NOTHING);
        return finish();
    }

    public Outcome in(Cdb cdb, int length) throws IOException {
        start(cdb, Direction.IN, new byte[length]);
        return finish();
    }

    public Outcome out(Cdb cdb, byte[] data) throws IOException {
        start(cdb, Direction.OUT, data);
        return finish();
    }

    public static Cdb writeCdb(long lba, int length) {
        return Cdb.of(Opcode.WRITE_16).withLba(lba).withCount(length / 512);
    }

    public Outcome write(long lba, byte[] data) throws IOException {
        return out(writeCdb(lba, data.length), data);
    }

    public Outcome read(long lba, int length) throws IOException {
        return in(Cdb.of(Opcode.READ_16).withLba(lba).withCount(length / 512), length);
    }

    /** Returns the response code. What else arrives before it is dropped. */
    public int manage(int function, int referencedTag) throws IOException {
        Reply reply = exchange(
                request(Pdu.TASK_MANAGEMENT).with(Pdu.FUNCTION, function).with(Word.REFERENCED_TAG, referencedTag),
                NOTHING);
        while (reply.header().opcode() != Pdu.TASK_MANAGEMENT_RESPONSE) {
            reply = receive();
        }
        return reply.header().getInt(Pdu.RESPONSE);
    }

    public void assertEnded() {
        assertThatThrownBy(() -> {
                    for (; ; ) {
                        receive();
                    }
                })
                .isInstanceOf(IOException.class);
    }

    @Override
    public void close() throws IOException {
        wire.close();
        waiter.close();
    }
}
