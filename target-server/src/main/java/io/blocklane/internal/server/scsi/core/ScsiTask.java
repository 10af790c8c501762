package io.blocklane.internal.server.scsi.core;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Lun;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.ScsiStatus;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.proto.scsi.SenseData;
import io.blocklane.internal.server.export.Attachment;
import io.blocklane.internal.server.export.CapQueue;
import io.blocklane.internal.server.export.CommandMeter;
import io.blocklane.internal.server.export.ExportedVolume;
import io.blocklane.internal.server.export.TrafficCounters;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeIo.Op;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One SCSI command on its way through the target. A transport subclasses this class to move the data, creates a fixed
 * number of tasks for each connection, and reuses them. A task belongs to its connection's poller thread.
 *
 * <p>A write goes through these states:
 *
 * <ol>
 *   <li>{@code FREE}: the transport decodes a command from its socket or queue pair, and calls {@link #start}.
 *   <li>{@code WAITING}: the {@link TaskSet} holds the task until it may start and has a buffer.
 *   <li>{@code RECEIVING}: {@link #receiveData} fetches the data, and the transport calls {@link #dataReceived}.
 *   <li>{@code EXECUTING}: the {@link CommandSet} checks the command and runs its {@link CommandStep}s. A step calls
 *       {@code submit}, which passes the I/O to {@link ExportedVolume#submit}. The I/O completes on any thread, and
 *       the task set runs the next step on the poller thread.
 *   <li>{@code RESPONDING}: {@link #sendResponse} sends the status. The transport calls {@link #responseSent}, which
 *       frees the buffer and the task.
 * </ol>
 *
 * <p>A read has nothing to receive, and sends its data with the status.
 *
 * <p>Some hosts ignore the maximum transfer length that INQUIRY reports. A longer read or write goes through its one
 * buffer in pieces. Between pieces, the task leaves {@code EXECUTING} for {@code RECEIVING} or {@code SENDING} while
 * the transport moves a piece.
 */
public abstract class ScsiTask implements CapQueue.Command {
    enum State {
        FREE,
        /** Waiting for the volume's rate caps, the lane's share, a buffer, or an ordered command. */
        WAITING,
        RECEIVING,
        EXECUTING,
        /** Sending a piece of data-in that is not the last. */
        SENDING,
        RESPONDING
    }

    enum Abort {
        NONE,
        SILENT,
        /** Aborted by another nexus or by the target, so the initiator gets the TASK ABORTED status. */
        WITH_STATUS
    }

    /** The longest read or write accepted. It covers any READ(10) on a volume with the larger block size. */
    public static final int MAX_COMMAND_BYTES = 256 << 20;

    public static final int SCRATCH_BYTES = Volume.MAX_TRANSFER;

    private static final Set<Integer> READS_AND_WRITES = Set.of(
            Opcode.READ_6,
            Opcode.READ_10,
            Opcode.READ_12,
            Opcode.READ_16,
            Opcode.WRITE_6,
            Opcode.WRITE_10,
            Opcode.WRITE_12,
            Opcode.WRITE_16,
            Opcode.ORWRITE_16);

    /** The most that one command takes of its connection's pool. */
    public static final int MAX_POOL_BYTES = SCRATCH_BYTES + Volume.MAX_TRANSFER;

    final TaskSet set;
    private final Cdb cdb = new Cdb();
    final BufferSlice data;
    /** Working memory, for the commands for which {@link CommandSet#needsScratch} is true. */
    final BufferSlice scratch;

    final List<Runnable> abortWaiters = new ArrayList<>();
    State state = State.FREE;
    Abort abort = Abort.NONE;
    long tag;
    int lun;
    boolean ordered;
    /** Set if the initiator sent the command before it could have known of a reset. */
    boolean predatesReset;

    /** Set once the volume's rate caps have been charged for the command, so that its I/O is not charged again. */
    private boolean prepaid;
    /** The step to run once the transport has moved the next piece. */
    @Nullable
    CommandStep continuation;

    int poolOffset;
    int poolBytes;
    int chargedBytes;

    private @Nullable LunPath path;

    private final CommandMeter meter = new CommandMeter();
    private final VolumeIo dataIo;
    private final VolumeIo scratchIo;
    /** The I/O that the task is waiting for, or null if the task is waiting for a future. */
    private @Nullable VolumeIo io;

    private @Nullable ExportedVolume ioTarget;
    private @Nullable Runnable onEnd;
    private CommandStep next = CommandStep.DONE;
    private boolean waitingForIo;
    private boolean dataOut;
    private long expectedLength;
    private long wantedLength;
    private int pieceStart;
    private int status;
    private @Nullable SenseData sense;

    /** @param memory the connection's memory, of which the task set's pool is a part */
    @SuppressWarnings("this-escape")
    protected ScsiTask(TaskSet set, ByteBuffer memory) {
        this.set = set;
        data = new BufferSlice(memory);
        scratch = new BufferSlice(memory);
        dataIo = new VolumeIo(data, () -> set.ioCompleted(this));
        scratchIo = new VolumeIo(scratch, () -> set.ioCompleted(this));

        set.adopt(this);
    }

    // What a transport provides.

    /**
     * How many bytes of the pool the task needs. A transport overrides this if it keeps the data elsewhere, or needs
     * extra room.
     */
    protected int bufferBytes() {
        return transferLength();
    }

    /** The task has its buffer. Bring any data-out into {@link #data}, then call {@link #dataReceived}. */
    protected abstract void receiveData();

    /**
     * Bring the data-out from {@link #pieceStart} to {@link #pieceEnd} into {@link #data}, then call
     * {@link #dataReceived}.
     */
    protected abstract void receivePiece();

    /** Send {@link #dataInLength} bytes of {@link #data} without a status, then call {@link #pieceSent}. */
    protected abstract void sendPiece();

    /** Whether an aborted task can give up its buffer without waiting for the rest of its data. */
    protected boolean canStopReceiving() {
        return false;
    }

    /** Send {@link #dataInLength} bytes of {@link #data} and the status, then call {@link #responseSent}. */
    protected abstract void sendResponse();

    /**
     * Called when the task is free again.
     *
     * @param answered false if the task was aborted and the initiator gets no response
     */
    protected abstract void finished(boolean answered);

    // What a transport calls.

    /**
     * Starts the command in {@link #cdb()}, for which the initiator offers or expects {@code expectedLength} bytes.
     *
     * @param responsesSeen the value of {@link TaskSet.Owner#responsesSent} up to which the initiator is known to have
     *     received responses
     */
    protected final void start(
            long tag, long lunField, boolean dataOut, long expectedLength, boolean ordered, int responsesSeen) {
        this.tag = tag;
        this.lun = Lun.decode(lunField);
        this.dataOut = dataOut;
        this.expectedLength = expectedLength;
        this.ordered = ordered;
        wantedLength = 0;
        pieceStart = 0;
        continuation = null;
        prepaid = false;
        status = ScsiStatus.GOOD;
        sense = null;
        abort = Abort.NONE;
        path = null;
        meter.start();
        set.enqueue(this, responsesSeen);
    }

    protected final void dataReceived() {
        set.execute(this);
    }

    protected final void pieceSent() {
        pieceStart += Volume.MAX_TRANSFER;
        set.execute(this);
    }

    protected final void responseSent() {
        set.release(this, true);
    }

    /**
     * Leaves {@link #data} allocated when the task ends, for the transport to return to the pool later. Call this
     * before {@link #responseSent}.
     */
    protected final void keepData() {
        poolBytes = scratch.length();
    }

    public final Cdb cdb() {
        return cdb;
    }

    public final BufferSlice data() {
        return data;
    }

    /** The offset of the current piece, which {@link #data} holds, within the command's data. */
    public final int pieceStart() {
        return pieceStart;
    }

    public final int pieceEnd() {
        return (int) Math.min(expectedLength, (long) pieceStart + Volume.MAX_TRANSFER);
    }

    /** The expected length, up to the size of one piece. */
    @Override
    public final int transferLength() {
        return (int) Math.min(expectedLength, Volume.MAX_TRANSFER);
    }

    public final boolean isDataOut() {
        return dataOut;
    }

    public final int dataInLength() {
        return dataOut ? 0 : pieceLength();
    }

    private int pieceLength() {
        return (int) Math.max(0, Math.min(wantedLength, pieceEnd()) - pieceStart);
    }

    /**
     * The residual count: positive if less data was moved than the initiator expected (underflow), and negative if the
     * command asked for more (overflow).
     */
    public final long residual() {
        return expectedLength - wantedLength;
    }

    public final int status() {
        return status;
    }

    public final @Nullable ByteBuffer senseBytes() {
        return sense == null ? null : sense.encodeFixed();
    }

    // What commands call.

    public Nexus nexus() {
        return set.nexus();
    }

    public LunPath path() {
        return requireNonNull(path);
    }

    @Override
    public final int lun() {
        return lun;
    }

    /**
     * Looks up the command's LUN, and keeps that path for the rest of the command. Returns null if the nexus has no
     * such LUN.
     */
    public @Nullable LunPath findPath() {
        path = nexus().path(lun);
        return path;
    }

    /** Only the commands of {@link CommandKind#DISCOVERY} run without a path. */
    public boolean hasPath() {
        return path != null;
    }

    public boolean predatesReset() {
        return predatesReset;
    }

    public BufferSlice scratch() {
        return scratch;
    }

    public Volume volume() {
        return path().unit().volume();
    }

    public int blockSize() {
        return volume().spec().blockSize();
    }

    /**
     * Declares the direction and the total length of the command's data. Returns how many bytes of the current piece
     * the initiator has sent or has room for.
     */
    public int declareTransfer(boolean out, long bytes) throws CheckCondition {
        if (bytes > 0 && out != dataOut) {
            // If the initiator has no buffer for a reply, the whole reply is residual. But a write whose data was
            // announced as data-in must not appear to succeed.
            if (out && expectedLength > 0) {
                throw new CheckCondition(Sense.INVALID_FIELD_IN_COMMAND_INFORMATION_UNIT);
            }
            expectedLength = 0;
            dataOut = out;
        }
        wantedLength = bytes;
        return pieceLength();
    }

    /** Ends the current piece. If the command has another piece, {@code step} runs for it. */
    public void forNextPiece(CommandStep step) {
        continuation = Math.min(wantedLength, expectedLength) > pieceEnd() ? step : null;
    }

    boolean needsScratch() {
        return set.commandSet().needsScratch(cdb.opcode());
    }

    @Override
    public final CapQueue.Shape shape() {
        if (expectedLength > Volume.MAX_TRANSFER || needsScratch()) {
            return CapQueue.Shape.MANY_IOS;
        }
        return READS_AND_WRITES.contains(cdb.opcode()) ? CapQueue.Shape.SINGLE_IO : CapQueue.Shape.CONTROL;
    }

    @Override
    public final boolean isOrdered() {
        return ordered;
    }

    @Override
    public final void markPrepaid() {
        prepaid = true;
    }

    /** Between two pieces, has the transport fetch the next piece of a write or send the current piece of a read. */
    void movePiece() {
        if (dataOut) {
            state = State.RECEIVING;
            pieceStart += Volume.MAX_TRANSFER;
            receivePiece();
        } else {
            state = State.SENDING;
            sendPiece();
        }
    }

    /** Declares data-out of exactly {@code bytes}, and refuses the command if the initiator offers another length. */
    public void transferExactly(int bytes) throws CheckCondition {
        declareTransfer(true, bytes);
        if (residual() != 0) {
            throw new CheckCondition(Sense.INVALID_FIELD_IN_CDB);
        }
    }

    /**
     * Sets the command's data-in, truncated to the allocation length. The length fields inside the reply still give the
     * full size.
     */
    public void reply(ByteBuffer reply, long allocationLength) throws CheckCondition {
        data.put(0, reply, 0, declareTransfer(false, Math.min(reply.limit(), allocationLength)));
    }

    /** A copy of the command's parameter list, all of which must have been sent. */
    public ByteBuffer parameters(long length) throws CheckCondition {
        if (declareTransfer(true, length) < length) {
            throw new CheckCondition(Sense.PARAMETER_LIST_LENGTH_ERROR);
        }
        return ByteBuffer.allocate((int) length).put(0, data.buffer(), data.start(), (int) length);
    }

    /**
     * Submits I/O to the command's volume with the command's data buffer. If the I/O succeeds, the command continues
     * with {@code then}.
     */
    public void submit(Op op, long offset, int length, boolean forceDurable, CommandStep then) throws CheckCondition {
        submit(path().unit(), dataIo.prepare(volume(), op, offset, length, forceDurable), then);
    }

    public void submitScratch(LogicalUnit unit, Op op, long offset, int length, CommandStep then)
            throws CheckCondition {
        submit(unit, scratchIo.prepare(unit.volume(), op, offset, length, false), then);
    }

    private void submit(LogicalUnit unit, VolumeIo request, CommandStep then) throws CheckCondition {
        meter.add(request);
        if (unit.exported().submit(request, set.flow(), prepaid)) {
            then.run(this);
            return;
        }
        // The request may have completed already. That is safe, because only this thread handles the completion.
        io = request;
        next = then;
        waitingForIo = true;
        ioTarget = unit.exported();
    }

    /** Fails the task's I/O if a rate cap is still holding it back, so that an abort need not wait for the cap. */
    void withdrawHeldIo() {
        if (io != null && ioTarget != null) {
            ioTarget.withdraw(io);
        }
    }

    /** Continues the command once a reservation request is done. If that fails, the command fails. */
    public <T> void await(CompletableFuture<T> work, Function<T, CommandStep> then) {
        io = null;
        waitingForIo = true;
        var unused = work.whenComplete((result, failure) -> {
            next = failure == null
                    ? then.apply(result)
                    : task -> {
                        throw CommandFailures.of(failure, task.volume());
                    };
            set.ioCompleted(this);
        });
    }

    /** Sets an action to run when the command's execution ends, even if the command is aborted. */
    public void onEnd(@Nullable Runnable action) {
        onEnd = action;
    }

    void executionEnded() {
        if (onEnd != null) {
            onEnd.run();
            onEnd = null;
        }
    }

    public VolumeIo.Extent foundExtent() {
        return dataIo.extent();
    }

    void fail(int failure, @Nullable SenseData reason) {
        status = failure;
        sense = reason;
        wantedLength = 0;
        continuation = null;
    }

    @Nullable
    SenseData sense() {
        return sense;
    }

    /** Adds the command to the counters, once its outcome is known. */
    void count() {
        if (path == null) {
            return;
        }
        Attachment attachment = set.attachment();
        TrafficCounters ofVolume = path.unit().exported().traffic(attachment.transport());
        if (status == ScsiStatus.GOOD) {
            meter.succeeded(attachment.traffic(), ofVolume);
        } else {
            CommandFailures.faultOf(status, sense)
                    .ifPresent(fault -> meter.failed(fault, attachment.traffic(), ofVolume));
        }
    }

    /** Runs a step, and returns whether the command is over. */
    boolean run(CommandStep step) {
        waitingForIo = false;
        try {
            step.run(this);
        } catch (CheckCondition e) {
            e.applyTo(this);
        }
        return !waitingForIo;
    }

    static void resume(ScsiTask task) throws CheckCondition {
        if (task.io != null) {
            CommandFailures.requireSuccess(task.io, task.cdb.opcode(), task.volume());
        }
        task.next.run(task);
    }
}
