package io.blocklane.internal.server.nvme.controller;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.os.BufferPool;
import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.nvme.Cqe;
import io.blocklane.internal.proto.nvme.Io;
import io.blocklane.internal.proto.nvme.Sqe;
import io.blocklane.internal.proto.nvme.Status;
import io.blocklane.internal.server.export.Attachment;
import io.blocklane.internal.server.export.CapQueue;
import io.blocklane.internal.server.export.CommandMeter;
import io.blocklane.internal.server.export.ExportedVolume;
import io.blocklane.internal.server.export.TrafficCounters;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * One NVMe command on its way through the target. A transport subclasses this class to move the data, and reuses its
 * tasks. A task belongs to its queue's poller thread, and the {@link TaskSet} takes it through its states.
 */
public abstract class NvmeTask implements CapQueue.Command {
    enum State {
        FREE,
        /** Waiting for the second of two fused commands, the volume's rate caps, the lane's share, or a buffer. */
        WAITING,
        RECEIVING,
        /** The data of a fused command is here, and that of its partner is not. */
        RECEIVED,
        EXECUTING,
        RESPONDING
    }

    /** The most that one command takes of its connection's pool, which is what a Compare of the largest size takes. */
    public static final int MAX_POOL_BYTES = 2 * Volume.MAX_TRANSFER;

    final BufferSlice data;
    /** Holds the blocks that a Compare has read, or both halves of a Compare and Write. */
    final BufferSlice scratch;

    final List<CompletableFuture<Boolean>> abortWaiters = new ArrayList<>();
    State state = State.FREE;
    /** The other command of a fused pair. The first command carries out both. */
    @Nullable
    NvmeTask partner;

    int poolOffset = BufferPool.EXHAUSTED;
    int poolBytes;
    /** Whether the task counts in its lane's {@link Flow}. */
    boolean inFlow;

    boolean awaitsKeepAlive;

    private final NvmeQueue queue;
    private final ByteBuffer command = ByteBuffer.allocate(Sqe.SIZE);
    private final CommandMeter meter = new CommandMeter();
    private final VolumeIo dataIo;
    private final VolumeIo scratchIo;
    private @Nullable NamespacePath path;
    /** The volume I/O that the task is waiting for, and its volume. */
    private @Nullable VolumeIo io;

    private @Nullable ExportedVolume ioTarget;
    private CommandStep next = CommandStep.DONE;
    private boolean suspended;
    private boolean prepaid;
    private int length;
    private boolean returnsData;
    private Status status = Status.SUCCESS;
    private long result;

    /** @param memory the connection's memory, of which the queue's pool is a part */
    @SuppressWarnings("this-escape")
    protected NvmeTask(NvmeQueue queue, ByteBuffer memory) {
        this.queue = queue;
        data = new BufferSlice(memory);
        scratch = new BufferSlice(memory);
        Runnable completed = () -> queue.tasks().resumeLater(this);
        dataIo = new VolumeIo(data, completed);
        scratchIo = new VolumeIo(scratch, completed);
        queue.tasks().adopt(this);
    }

    // What a transport provides.

    /** How many bytes of the pool the task needs for its data, which is none if the transport keeps that elsewhere. */
    protected abstract int bufferBytes();

    /** The task has its buffer. Bring any data from the host into {@link #data}, then call {@link #dataReceived}. */
    protected abstract void receiveData();

    /** Send {@link #dataInLength} bytes of {@link #data} and the completion, then call {@link #responseSent}. */
    protected abstract void sendResponse();

    /** Called when the task is free again. */
    protected abstract void finished();

    // What a transport calls.

    /**
     * Starts the command in {@link #command()}.
     *
     * @param dataLength the length in the command's data descriptor
     * @param refusal the status for a command that the transport has found faulty, or {@link Status#SUCCESS}
     */
    protected final void start(long dataLength, Status refusal) throws MalformedException {
        boolean fits = dataLength <= queue.maxTransfer();
        status = refusal == Status.SUCCESS && !fits ? Status.INVALID_FIELD : refusal;
        length = fits ? (int) dataLength : 0;
        result = 0;
        returnsData = false;
        prepaid = false;
        path = null;
        partner = null;
        meter.start();
        queue.commandArrived();
        queue.tasks().enqueue(this);
    }

    protected final void dataReceived() {
        queue.tasks().dataReceived(this);
    }

    /** Fills in the completion entry. From now on the host may send another command in this one's place. */
    protected final void complete(ByteBuffer entry) {
        Cqe.RESULT.put(entry, result);
        Cqe.COMMAND_ID.put(entry, commandId());
        Cqe.STATUS.put(entry, status.field());
        queue.commandAnswered(entry);
    }

    protected final void responseSent() {
        queue.tasks().release(this);
    }

    /** Leaves {@link #data} allocated when the task ends, for the transport to return to the pool later. */
    protected final void keepData() {
        poolBytes = 0;
    }

    /** Whether the host has data for the command, which has to arrive before the command runs. */
    protected final boolean hasDataOut() {
        return length > 0 && Sqe.sendsData(command);
    }

    protected final int dataInLength() {
        return returnsData && status == Status.SUCCESS ? length : 0;
    }

    /** Whether a completion entry would say nothing but that the command has succeeded. */
    protected final boolean isPlainSuccess() {
        return status == Status.SUCCESS && result == 0;
    }

    /** Gives the command an error status, unless it has one. A command that has not run yet then never runs. */
    public final void fail(Status failure) {
        if (status == Status.SUCCESS) {
            status = failure;
        }
    }

    // What commands call.

    public final ByteBuffer command() {
        return command;
    }

    public final int opcode() {
        return Sqe.OPCODE.getInt(command);
    }

    public final int commandId() {
        return Sqe.COMMAND_ID.getInt(command);
    }

    public final int nsid() {
        return Sqe.NSID.getInt(command);
    }

    public final NvmeQueue queue() {
        return queue;
    }

    public final Controller controller() {
        return queue.controller();
    }

    public final BufferSlice data() {
        return data;
    }

    public final BufferSlice scratch() {
        return scratch;
    }

    public final @Nullable NvmeTask partner() {
        return partner;
    }

    /** Looks up the command's namespace, and keeps that path for the rest of the command. */
    public final NamespacePath findPath() throws CommandFailure {
        NamespacePath found = controller().path(nsid());
        if (found == null) {
            throw new CommandFailure(Status.INVALID_NAMESPACE);
        }
        path = found;
        return found;
    }

    public final NamespacePath path() {
        return requireNonNull(path);
    }

    public final void setResult(long value) {
        result = value;
    }

    /** Refuses the command unless its data descriptor has exactly this length. All of that data is then transferred. */
    public final void transferExactly(long bytes) throws CommandFailure {
        if (bytes != length) {
            throw new CommandFailure(Status.INVALID_DATA_LENGTH);
        }
        returnsData = Sqe.receivesData(command);
    }

    /** Returns {@code bytes} to the host: the reply, cut off or filled up with zeros. */
    public final void reply(ByteBuffer reply, long bytes) throws CommandFailure {
        transferExactly(bytes);
        data.zero(0, length);
        data.put(0, reply, 0, Math.min(length, reply.limit()));
    }

    /** A copy of the first bytes of the host's data. */
    public final ByteBuffer parameters(long bytes) throws CommandFailure {
        if (bytes > length) {
            throw new CommandFailure(Status.INVALID_DATA_LENGTH);
        }
        return ByteBuffer.allocate((int) bytes).put(0, data.buffer(), data.start(), (int) bytes);
    }

    /** Submits I/O with the command's data. If the I/O succeeds, the command continues with {@code then}. */
    public final void submit(
            ExportedVolume volume, VolumeIo.Op op, long offset, int bytes, boolean durable, CommandStep then)
            throws CommandFailure {
        submit(volume, dataIo.prepare(volume.volume(), op, offset, bytes, durable), then);
    }

    public final void submitScratch(VolumeIo.Op op, long offset, int bytes, boolean durable, CommandStep then)
            throws CommandFailure {
        submit(path().exported(), scratchIo.prepare(path().volume(), op, offset, bytes, durable), then);
    }

    private void submit(ExportedVolume volume, VolumeIo request, CommandStep then) throws CommandFailure {
        meter.add(request);
        if (volume.submit(request, queue.tasks().flow(), prepaid)) {
            then.run(this);
            return;
        }
        // The request may have completed already. That is safe, because only this thread handles the completion.
        io = request;
        ioTarget = volume;
        next = then;
        suspended = true;
    }

    /**
     * Continues the command once the work is done, and fails it if the work fails. The work must not use the task's
     * memory, because the queue does not wait for it when it closes.
     */
    public final <T> void await(CompletableFuture<T> work, Function<T, CommandStep> then) {
        suspended = true;
        var unused = work.whenComplete((value, failure) -> {
            next = task -> {
                if (failure != null) {
                    throw Statuses.of(failure);
                }
                then.apply(value).run(task);
            };
            queue.tasks().resumeLater(this);
        });
    }

    /** Continues the command once its controller takes writes again. See {@link KeepAliveTimer}. */
    public final void awaitKeepAlive(CommandStep then) {
        awaitsKeepAlive = true;
        await(controller().whenTakingWrites(), onTime -> then);
    }

    // What the task set calls.

    @Override
    public final int lun() {
        return nsid();
    }

    @Override
    public final int transferLength() {
        return length;
    }

    @Override
    public final CapQueue.Shape shape() {
        int opcode = opcode();
        return opcode == Io.READ || opcode == Io.WRITE || opcode == Io.COMPARE
                ? CapQueue.Shape.SINGLE_IO
                : CapQueue.Shape.CONTROL;
    }

    @Override
    public final boolean isOrdered() {
        return false;
    }

    @Override
    public final void markPrepaid() {
        prepaid = true;
    }

    final Status status() {
        return status;
    }

    final boolean isWaitingForIo() {
        return io != null;
    }

    /** Fails the task's I/O if a rate cap is still holding it back, so that an abort need not wait for the cap. */
    final void withdrawHeldIo() {
        if (io != null && ioTarget != null) {
            ioTarget.withdraw(io);
        }
    }

    /** Takes in the outcome of what the task has waited for, and returns the step that follows. */
    final CommandStep endWait() {
        awaitsKeepAlive = false;
        if (io != null) {
            fail(Statuses.of(io));
            io = null;
        }
        return next;
    }

    /** Runs a step, unless the command has failed, and returns whether the command is over. */
    final boolean run(CommandStep step) {
        suspended = false;
        try {
            if (status == Status.SUCCESS) {
                step.run(this);
            }
        } catch (CommandFailure e) {
            e.applyTo(this);
        } catch (RuntimeException | Error e) {
            // Otherwise the task would execute forever, and hold up every later controller of its host.
            LoggerFactory.getLogger(NvmeTask.class).error("NVMe command {} failed unexpectedly", opcode(), e);
            fail(Status.INTERNAL_ERROR);
        }
        return !suspended;
    }

    /** Adds the command to the counters, once its outcome is known. */
    final void count() {
        if (path == null || queue.isAdmin()) {
            return;
        }
        Attachment attachment = controller().attachment();
        TrafficCounters ofVolume = path.exported().traffic(attachment.transport());
        if (status == Status.SUCCESS) {
            meter.succeeded(attachment.traffic(), ofVolume);
        } else {
            Statuses.faultOf(status).ifPresent(fault -> meter.failed(fault, attachment.traffic(), ofVolume));
        }
    }
}
