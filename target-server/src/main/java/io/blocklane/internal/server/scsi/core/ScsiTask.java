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
 * One command on its way through the target. A transport subclasses it to move the data, keeps a fixed number for each
 * connection, and reuses them. Everything here runs on the connection's thread.
 *
 * <p>Some hosts ignore the maximum transfer length that INQUIRY reports. A longer read or write goes through its one
 * buffer in pieces: after each, the task leaves {@code EXECUTING} while the transport moves a piece, and then returns.
 */
public abstract class ScsiTask implements CapQueue.Command {
    enum State {
        FREE,
        /** For its volume's caps, for a buffer, or for an ordered command. */
        WAITING,
        RECEIVING,
        EXECUTING,
        /** A piece of data-in that is not the last. */
        SENDING,
        RESPONDING
    }

    enum Abort {
        NONE,
        SILENT,
        /** By another nexus, so this one has to be told. */
        WITH_STATUS
    }

    /** As much as READ(10) can ask of a volume with the larger block size. */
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
    /** Working memory, for the commands that the table grants it. */
    final BufferSlice scratch;

    final List<Runnable> abortWaiters = new ArrayList<>();
    State state = State.FREE;
    Abort abort = Abort.NONE;
    long tag;
    int lun;
    boolean ordered;
    /** Set if the initiator sent it before it could know of a reset. */
    boolean predatesReset;

    /** Set once its volume's caps have let it through, so that its I/O is not charged again. */
    private boolean prepaid;
    /** What runs once the transport has moved the next piece. */
    @Nullable
    CommandStep continuation;

    int poolOffset;
    int poolBytes;
    int chargedBytes;

    private @Nullable LunPath path;

    private final CommandMeter meter = new CommandMeter();
    private final VolumeIo dataIo;
    private final VolumeIo scratchIo;
    /** What the task is waiting for, unless that is a future. */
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

    /** How much of the pool the task needs: {@link #transferLength}, unless the data is elsewhere or there is more. */
    protected int bufferBytes() {
        return transferLength();
    }

    /** The task has its buffer. Bring any data-out into {@link #data}, then call {@link #dataReceived}. */
    protected abstract void receiveData();

    /** Bring the data-out from {@link #pieceStart} to {@link #pieceEnd} into {@link #data}, then call {@link #dataReceived}. */
    protected abstract void receivePiece();

    /** Send {@link #dataInLength} bytes of {@link #data} without a status, then call {@link #pieceSent}. */
    protected abstract void sendPiece();

    /** Whether an aborted task can give up its buffer without waiting for the rest of its data. */
    protected boolean canStopReceiving() {
        return false;
    }

    /** Send {@link #dataInLength} bytes of {@link #data} and the status, then call {@link #responseSent}. */
    protected abstract void sendResponse();

    /** The task is free again. {@code answered} is false if it was aborted and the initiator hears nothing of it. */
    protected abstract void finished(boolean answered);

    // What a transport calls.

    /** Starts the command in {@link #cdb()}, for which the initiator offers or expects {@code expectedLength} bytes.
     *
     * @param responsesSeen how far the initiator had provably got in {@link TaskSet.Owner#responsesSent}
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

    /** Before {@link #responseSent}: the transport will give {@link #data} back to the pool itself. */
    protected final void keepData() {
        poolBytes = scratch.length();
    }

    public final Cdb cdb() {
        return cdb;
    }

    public final BufferSlice data() {
        return data;
    }

    /** Where in the command's data the content of {@link #data} begins. */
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

    /** Positive if less was moved than expected, negative if the command asked for more. */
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

    /** Looks up the command's LUN, once and for the whole command. Returns null if the nexus has no such LUN. */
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

    /** Declares how many bytes the command moves, and returns how many of the current piece the initiator has provided for. */
    public int transfer(boolean out, long bytes) throws CheckCondition {
        if (bytes > 0 && out != dataOut) {
            // With no buffer for a reply, all of it is residual. But a write that got no data must not pass for done.
            if (out && expectedLength > 0) {
                throw new CheckCondition(Sense.INVALID_FIELD_IN_COMMAND_INFORMATION_UNIT);
            }
            expectedLength = 0;
            dataOut = out;
        }
        wantedLength = bytes;
        return pieceLength();
    }

    /** Ends the current piece. If the command has another, {@code step} runs for that one. */
    public void continueWith(CommandStep step) {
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

    /** Between two pieces. */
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

    /** For data-out that makes no sense at any other length. */
    public void transferExactly(int bytes) throws CheckCondition {
        transfer(true, bytes);
        if (residual() != 0) {
            throw new CheckCondition(Sense.INVALID_FIELD_IN_CDB);
        }
    }

    /** Cuts the reply to the allocation length. Its own length fields still give the full size. */
    public void reply(ByteBuffer reply, long allocationLength) throws CheckCondition {
        data.put(0, reply, 0, transfer(false, Math.min(reply.limit(), allocationLength)));
    }

    /** A copy of the command's parameter list, all of which must have been sent. */
    public ByteBuffer parameters(long length) throws CheckCondition {
        if (transfer(true, length) < length) {
            throw new CheckCondition(Sense.PARAMETER_LIST_LENGTH_ERROR);
        }
        return ByteBuffer.allocate((int) length).put(0, data.buffer(), data.start(), (int) length);
    }

    /** Does I/O on the command's volume with the command's data, and goes on with {@code then} if it succeeds. */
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
        // The request may have completed already, but only this thread will act on that.
        io = request;
        next = then;
        waitingForIo = true;
        ioTarget = unit.exported();
    }

    /** For a command that is being aborted. */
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

    /** Sets what runs when the command's execution ends, by an abort too. */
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
