package io.blocklane.internal.server.nvme.tcp;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.os.BufferPool;
import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.nvme.TcpPdu;
import io.blocklane.internal.proto.nvme.TcpPduDecoder;
import io.blocklane.internal.proto.nvme.TcpPduEncoder;
import io.blocklane.internal.server.export.Lane;
import io.blocklane.internal.server.export.Transport;
import io.blocklane.internal.server.net.CommandQueue;
import io.blocklane.internal.server.net.tcp.SocketWriter;
import io.blocklane.internal.server.net.tcp.TcpConnection;
import io.blocklane.internal.server.net.tcp.TcpEndpoint;
import io.blocklane.internal.server.net.tcp.ZeroCopySends;
import io.blocklane.internal.server.nvme.controller.NvmeQueue;
import io.blocklane.internal.server.nvme.controller.NvmeTarget;
import io.blocklane.internal.server.nvme.controller.NvmeTask;
import io.blocklane.internal.server.nvme.controller.QueueConnection;
import io.blocklane.internal.server.volume.Volume;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Carries one NVMe queue over TCP. It answers the host's first PDU, gives each command capsule to a {@link TcpTask},
 * and routes the host's data to the task that asked for it. Only the poller thread uses it.
 *
 * <p>The connection's memory holds the data pool, and then a slot for the in-capsule data of each command that the
 * queue can have. A host sends that data unasked, so it cannot wait for room in the pool.
 */
final class TcpQueue extends TcpConnection implements QueueConnection, TcpPduDecoder.Handler {
    /** A write of up to this size needs no round trip for its data. */
    static final int IN_CAPSULE_BYTES = 128 * 1024;

    /** For less data than this, a copy costs less than a system call of its own. */
    private static final int MIN_IN_PLACE_BYTES = 32 * 1024;

    /** A task whose data the socket has yet to take is not free, although the host may soon have its answer. */
    private static final int MAX_TASKS = 2 * NvmeQueue.MAX_ENTRIES;

    /** A request to terminate quotes the faulty header, and nothing longer. */
    private static final int MAX_TERMINATE_BYTES = 152;

    private static final ByteBuffer NO_DATA = ByteBuffer.allocate(0);

    private final ByteBuffer memory;
    private final NvmeQueue queue;
    private final ZeroCopySends zeroCopySends;
    private final TcpPduDecoder decoder = new TcpPduDecoder(this);
    private final TcpPduEncoder encoder = new TcpPduEncoder();
    /**
     * Tasks are created as the host's depth needs them. A task's index is the transfer tag of its requests for data.
     */
    private final List<TcpTask> tasks = new ArrayList<>();

    private final Deque<TcpTask> freeTasks = new ArrayDeque<>();
    private final BitSet usedSlots = new BitSet(NvmeQueue.MAX_ENTRIES);
    private boolean initialized;
    /** The task that the data of the current PDU is for. */
    private @Nullable TcpTask receiver;

    private int terminateReason = TcpPdu.Terminate.INVALID_HEADER_FIELD;

    @SuppressWarnings("this-escape")
    TcpQueue(TcpEndpoint endpoint, NvmeTarget target) throws IOException {
        super(endpoint);
        memory = mapMemory(NvmeQueue.MAX_ENTRIES * IN_CAPSULE_BYTES);
        BufferPool pool = new BufferPool(0, poolBytes());
        zeroCopySends = new ZeroCopySends(pool, poolBytes() - NvmeTask.MAX_POOL_BYTES, socket());
        queue = new NvmeQueue(target, this, laneScheduler(), pool);
    }

    @Override
    protected void onOpen() {
        leaveProbingToTcp();
        queue.open();
    }

    @Override
    protected void onInput(ByteBuffer input) throws IOException {
        try {
            decoder.decode(input);
        } catch (MalformedException e) {
            TcpPdu.Terminate.REASON.put(
                    encoder.begin(TcpPdu.Type.CONTROLLER_TERMINATES),
                    decoder.hasHeaderDigestFailed() ? TcpPdu.Terminate.HEADER_DIGEST_ERROR : terminateReason);
            sendHeader();
            socket().trySendAll();
            throw e;
        }
    }

    private MalformedException malformed(int reason, String message) {
        terminateReason = reason;
        return new MalformedException(message);
    }

    @Override
    public void onHeader(TcpPdu.Type type, ByteBuffer header, int dataLength) throws IOException {
        receiver = null;
        if (initialized == (type == TcpPdu.Type.INITIALIZE)) {
            throw malformed(
                    TcpPdu.Terminate.SEQUENCE_ERROR, "it has to begin an NVMe/TCP connection with exactly one ICReq");
        }
        switch (type) {
            case INITIALIZE -> requireAtMost(0, dataLength);
            case HOST_TERMINATES -> {
                requireAtMost(MAX_TERMINATE_BYTES, dataLength);
                throw new IOException(
                        "the host ended the connection with the error code " + TcpPdu.Terminate.REASON.get(header));
            }
            case COMMAND -> {
                requireAtMost(
                        queue.hasJoined() && !queue.isAdmin() ? IN_CAPSULE_BYTES : TcpPdu.ADMIN_IN_CAPSULE_BYTES,
                        dataLength);
                queue.requireRoom();
                receiver = freeTask();
                receiver.beginCapsule(header, dataLength);
            }
            case HOST_DATA -> receiver = taskAwaiting(header, dataLength);
            default -> throw new MalformedException("it sent a PDU that only a controller may send");
        }
    }

    private void requireAtMost(int limit, int dataLength) throws MalformedException {
        if (dataLength > limit) {
            throw malformed(
                    TcpPdu.Terminate.DATA_LIMIT_EXCEEDED,
                    "a PDU claims " + dataLength + " bytes of data, and the limit is " + limit);
        }
    }

    private TcpTask freeTask() throws MalformedException {
        if (!freeTasks.isEmpty()) {
            return freeTasks.pop();
        }
        if (tasks.size() == MAX_TASKS) {
            throw malformed(TcpPdu.Terminate.SEQUENCE_ERROR, "it sends commands without reading their answers");
        }
        TcpTask task = new TcpTask(this, queue, memory, zeroCopySends, tasks.size());
        tasks.add(task);
        return task;
    }

    private TcpTask taskAwaiting(ByteBuffer header, int dataLength) throws MalformedException {
        int tag = TcpPdu.Data.TRANSFER_TAG.getInt(header);
        TcpTask task = tag < tasks.size() ? tasks.get(tag) : null;
        if (task == null || !task.isAwaitingData() || task.commandId() != TcpPdu.Data.COMMAND_ID.get(header)) {
            throw malformed(TcpPdu.Terminate.SEQUENCE_ERROR, "it sent data that no command has asked for");
        }
        if (dataLength == 0
                || TcpPdu.Data.LENGTH.get(header) != dataLength
                || !task.isNext(TcpPdu.Data.OFFSET.get(header), dataLength)) {
            throw malformed(
                    TcpPdu.Terminate.DATA_OUT_OF_RANGE, "it sent data out of order, or beyond the end of its command");
        }
        return task;
    }

    @Override
    public void onData(ByteBuffer source, int index, int length) {
        requireNonNull(receiver).take(source, index, length);
    }

    @Override
    public void onEnd(TcpPdu.Type type, ByteBuffer header, boolean intact) throws IOException {
        if (receiver != null) {
            receiver.endPdu(intact);
            return;
        }
        terminateReason = TcpPdu.Terminate.UNSUPPORTED_PARAMETER;
        TcpPdu.Framing framing = TcpPdu.Framing.parse(header);
        terminateReason = TcpPdu.Terminate.INVALID_HEADER_FIELD;
        ByteBuffer response = encoder.begin(TcpPdu.Type.INITIALIZED);
        TcpPdu.Initialize.HEADER_DIGEST.put(response, framing.headerDigest());
        TcpPdu.Initialize.DATA_DIGEST.put(response, framing.dataDigest());
        TcpPdu.Initialize.MAX_HOST_DATA.put(response, Volume.MAX_TRANSFER);
        sendHeader();
        encoder.use(framing);
        decoder.use(framing);
        initialized = true;
    }

    @Override
    protected @Nullable ByteBuffer placeOfNextInput() {
        return receiver != null && decoder.dataMissing() >= MIN_IN_PLACE_BYTES
                ? receiver.placeOfNext(decoder.dataMissing())
                : null;
    }

    @Override
    protected boolean expectsLargeMessage() {
        return decoder.dataMissing() == 0 && decoder.lastDataLength() >= 2 * MIN_IN_PLACE_BYTES;
    }

    // For the tasks.

    TcpPduEncoder encoder() {
        return encoder;
    }

    SocketWriter writer() {
        return socket();
    }

    /** Sends the PDU that the encoder has begun, without data. */
    void sendHeader() {
        socket().copy(encoder.head(0), NO_DATA, NO_DATA);
    }

    /** Returns the offset in the connection's memory of a free slot for in-capsule data. */
    int takeSlot() {
        int slot = usedSlots.nextClearBit(0);
        usedSlots.set(slot);
        return poolBytes() + slot * IN_CAPSULE_BYTES;
    }

    void returnSlot(int offset) {
        usedSlots.clear((offset - poolBytes()) / IN_CAPSULE_BYTES);
    }

    void recycle(TcpTask task) {
        freeTasks.push(task);
    }

    @Override
    protected void onTick(long now) {
        queue.tick(now);
    }

    @Override
    protected void onClosed(String reason, boolean orderly) {
        decoder.stop();
        queue.onClosed(reason, orderly);
    }

    @Override
    protected CommandQueue commands() {
        return queue.tasks();
    }

    @Override
    public Transport transport() {
        return Transport.NVME_TCP;
    }

    @Override
    public String describeRoute() {
        return "TCP port " + peerAddress().getPort();
    }

    @Override
    public int inCapsuleBytes() {
        return IN_CAPSULE_BYTES;
    }

    @Override
    public boolean suits(int queueId, int entries) {
        return true;
    }

    @Override
    public void admit(Use use, Lane lane) throws IOException {
        if (use != Use.BRIEF_DISCOVERY) {
            countAsSession(NvmeQueue.MAX_ENTRIES * SocketWriter.MAX_COPIED_BYTES);
        }
        setTypeOfService(lane.typeOfService());
        if (use != Use.IO) {
            markAsLight();
        }
    }
}
