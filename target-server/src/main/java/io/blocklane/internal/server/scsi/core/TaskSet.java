package io.blocklane.internal.server.scsi.core;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.os.BufferPool;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.ScsiStatus;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.server.common.Invariant;
import io.blocklane.internal.server.export.Attachment;
import io.blocklane.internal.server.export.Attachments;
import io.blocklane.internal.server.export.CapQueue;
import io.blocklane.internal.server.export.Flow;
import io.blocklane.internal.server.export.LaneScheduler;
import io.blocklane.internal.server.net.CommandQueue;
import io.blocklane.internal.server.net.Connection;
import io.blocklane.internal.server.scsi.core.ScsiTask.Abort;
import io.blocklane.internal.server.scsi.core.ScsiTask.State;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import org.jctools.queues.atomic.MpscAtomicArrayQueue;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * The SCSI commands of one connection. The task set takes each {@link ScsiTask} from arrival to response:
 *
 * <ol>
 *   <li>{@link #enqueue} puts the task in the {@link CapQueue}, which holds it back if its volume has a rate cap.
 *   <li>{@link #startWaitingTasks} gives the task a buffer once its lane's {@link Flow} allows it, and has the
 *       transport receive the data.
 *   <li>{@link #execute} dispatches the command, which submits I/O to its volume's {@code ExportedVolume}.
 *   <li>{@link #ioCompleted} queues the completion from any thread, and {@link #poll} runs the command's next step.
 *       After the last step, the transport sends the response.
 *   <li>{@link #release} frees the buffer and starts further tasks.
 * </ol>
 *
 * <p>A task set starts no task until it has joined a nexus and the sessions that the nexus replaces have drained. It is
 * then open until {@link #finishInFlight} or {@link #shutDown}. After shutdown it is {@link #drained} once no task is
 * executing, and only then may the connection's memory be freed.
 *
 * <p>Only the connection's poller thread uses an open task set, unless a method says otherwise. An abort never takes
 * the buffer from an executing task: it waits for the task's I/O to complete.
 */
public final class TaskSet implements CommandQueue, Attachments.Attached {
    /** What SCSI needs of a connection, besides the network layer's part. */
    public interface Owner extends Connection {

        /** A serial number that grows with each response. Only the poller thread calls this. */
        int responsesSent();

        /**
         * Asks for proof of which responses the initiator has received, on a transport whose initiators do not report
         * that unasked. Only the poller thread calls this.
         */
        default void askForAcknowledgement() {}
    }

    /** What the task set gets from its login. No command arrives before that. */
    private record Login(Nexus nexus, Flow flow, CapQueue<ScsiTask> caps, CommandSet commandSet) {}

    private static final CommandStep DISPATCH = task -> task.set.commandSet().dispatch(task);

    private final Owner owner;
    private final LaneScheduler scheduler;
    private final BufferPool pool;
    private final List<ScsiTask> tasks = new ArrayList<>();
    private final Queue<ScsiTask> waiting = new ArrayDeque<>();

    private final RefusedCommandLog refused = new RefusedCommandLog();
    private final Queue<ScsiTask> completedIo;
    private final CompletableFuture<Boolean> drained = new CompletableFuture<>();
    /**
     * For each LUN that was reset, how many responses had been sent by then. An entry is removed once the initiator has
     * seen more responses than that.
     */
    private final Map<Integer, Integer> resets = new HashMap<>();

    private final CompletableFuture<Boolean> quiet = new CompletableFuture<>();
    private volatile @Nullable Login login;
    private @Nullable Attachment attachment;
    private boolean finishing;
    private int executing;
    private boolean orderedTaskRuns;
    private boolean startingTasks;
    private boolean open;
    private boolean shutDown;

    public TaskSet(Owner owner, LaneScheduler scheduler, BufferPool pool, int maxTasks) {
        this.scheduler = scheduler;
        this.owner = owner;
        this.pool = pool;

        completedIo = new MpscAtomicArrayQueue<>(maxTasks);
    }

    void adopt(ScsiTask task) {
        tasks.add(task);
    }

    void describeAs(Attachment description) {
        attachment = description;
    }

    /**
     * Binds the task set to its nexus. Commands wait until the commands of the sessions that this one replaces can no
     * longer change a volume.
     */
    @SuppressWarnings("FutureReturnValueIgnored")
    void join(Nexus joined) {
        Flow flow = new Flow(
                joined.destination().lane(),
                joined.core().exports().lanes(),
                scheduler,
                owner::execute,
                this::startWaitingTasks);
        login = new Login(
                joined, flow, new CapQueue<>(flow, waiting::add), joined.core().commandSet());
        joined.predecessorsDrained()
                .thenRun(() -> owner.execute(() -> {
                    open = !shutDown && !finishing;
                    startWaitingTasks();
                }));
    }

    public Nexus nexus() {
        return login().nexus();
    }

    @Override
    public void peerTimedOut() {
        if (login != null) {
            nexus().connections().stream()
                    .filter(other -> other != this)
                    .forEach(other -> other.owner.disconnectIfUnused());
        }
    }

    @Override
    public List<Long> volumes() {
        return login == null
                ? List.of()
                : nexus().paths().stream()
                        .map(path -> path.unit().volume().spec().id())
                        .toList();
    }

    private Login login() {
        return requireNonNull(login);
    }

    Flow flow() {
        return login().flow();
    }

    CommandSet commandSet() {
        return login().commandSet();
    }

    private CapQueue<ScsiTask> caps() {
        return login().caps();
    }

    private void requirePollerThread() {
        Invariant.check(owner.isOnPollerThread(), "only its poller thread uses a task set");
    }

    @Override
    public Attachment attachment() {
        return requireNonNull(attachment);
    }

    Owner owner() {
        return owner;
    }

    /** Completes after {@link #shutDown}, once no volume I/O refers to the memory of any task. */
    @Override
    public CompletableFuture<Boolean> drained() {
        return drained;
    }

    /**
     * Stops starting commands. The future completes once the commands in flight have been answered. Any thread may call
     * this.
     */
    @Override
    public CompletableFuture<?> finishInFlight() {
        owner.execute(() -> {
            // Commands that only a rate cap holds back count as in flight too, as far as there are buffers for them.
            if (login != null) {
                caps().passAll();
            }
            startWaitingTasks();
            finishing = true;
            open = false;
            checkQuiet();
        });
        return CompletableFuture.anyOf(quiet, drained);
    }

    private void checkQuiet() {
        if (finishing && (login == null || flow().commands() == 0)) {
            quiet.complete(true);
        }
    }

    /**
     * Notes a reset of the LUN, so that writes sent before the initiator knew of the reset are refused. Any thread may
     * call this.
     *
     * <p>The network may delay commands until after a reset, and the unit attention stops only the first of them. A
     * host that has abandoned the connection relies on none of those writes being applied.
     */
    void noteReset(int lun) {
        owner.execute(() -> {
            resets.put(lun, owner.responsesSent());
            owner.askForAcknowledgement();
        });
    }

    void enqueue(ScsiTask task, int responsesSeen) {
        requirePollerThread();
        if (!resets.isEmpty()) {
            // An initiator that has seen a response from after a reset knows of that reset.
            resets.values().removeIf(responsesAtReset -> responsesSeen - responsesAtReset > 0);
        }
        task.predatesReset =
                !resets.isEmpty() && (resets.containsKey(task.lun) || task.cdb().opcode() == Opcode.EXTENDED_COPY);
        task.state = State.WAITING;
        LunPath path = nexus().path(task.lun);
        caps().add(task, path == null ? null : path.unit().exported());
        startWaitingTasks();
    }

    /**
     * Gives buffers to waiting tasks and starts them. Tasks start strictly in order of arrival, so that small commands
     * cannot starve a large one of buffers.
     */
    void startWaitingTasks() {
        requirePollerThread();
        if (startingTasks) {
            return;
        }
        startingTasks = true;
        ScsiTask task;
        while (open
                && (task = waiting.peek()) != null
                && !orderedTaskRuns
                && !(task.ordered && flow().commands() > 0)
                && giveBuffer(task)) {
            waiting.remove();

            orderedTaskRuns = task.ordered;
            task.state = State.RECEIVING;
            task.receiveData();
        }
        startingTasks = false;
    }

    private boolean giveBuffer(ScsiTask task) {
        int bytes = task.bufferBytes();
        int scratchBytes = task.needsScratch() ? ScsiTask.SCRATCH_BYTES : 0;
        int offset = pool.allocate(scratchBytes + bytes);
        if (offset == BufferPool.EXHAUSTED) {
            return false;
        }
        if (!flow().tryStart(task.transferLength(), scratchBytes)) {
            pool.free(offset, scratchBytes + bytes);
            return false;
        }
        task.chargedBytes = task.transferLength();
        task.poolOffset = offset;
        task.poolBytes = scratchBytes + bytes;
        task.scratch.moveTo(offset, scratchBytes);
        task.data.moveTo(offset + scratchBytes, bytes);
        return true;
    }

    void execute(ScsiTask task) {
        if (shutDown) {
            return;
        }
        task.state = State.EXECUTING;
        executing++;
        CommandStep first = Objects.requireNonNullElse(task.continuation, DISPATCH);
        task.continuation = null;
        step(task, first);
    }

    /** Queues a task whose I/O has completed, and wakes the poller thread. Any thread may call this. */
    void ioCompleted(ScsiTask task) {
        completedIo.add(task);
        owner.wake();
    }

    /** Continues the tasks whose I/O has completed by now, and returns how many there were. */
    @Override
    public int poll() {
        int count = completedIo.size();
        for (int i = 0; i < count; i++) {
            step(completedIo.remove(), ScsiTask::resume);
        }
        return count;
    }

    @Override
    public boolean needsPoll() {
        return !completedIo.isEmpty();
    }

    private void step(ScsiTask task, CommandStep step) {
        requirePollerThread();
        if (task.abort == Abort.NONE && !shutDown && !runGuarded(task, step)) {
            return;
        }
        executing--;
        task.executionEnded();
        if (shutDown) {
            task.state = State.FREE;
            settle(task);
            checkDrained();
        } else if (task.continuation != null && task.abort == Abort.NONE) {
            task.movePiece();
        } else {
            conclude(task);
        }
    }

    /**
     * Runs a step, and turns an unexpected exception into CHECK CONDITION. Otherwise a bug in one command would leave
     * its task executing forever, which would block every later login of the nexus.
     */
    private static boolean runGuarded(ScsiTask task, CommandStep step) {
        try {
            return task.run(step);
        } catch (RuntimeException | Error e) {
            LoggerFactory.getLogger(TaskSet.class)
                    .error("Command {} failed unexpectedly", task.cdb().opcode(), e);
            task.fail(ScsiStatus.CHECK_CONDITION, Sense.INTERNAL_TARGET_FAILURE.data());
            return true;
        }
    }

    private void conclude(ScsiTask task) {
        if (task.abort == Abort.SILENT) {
            release(task, false);
            return;
        }
        if (task.abort == Abort.WITH_STATUS) {
            task.fail(ScsiStatus.TASK_ABORTED, null);
            settle(task);
        }
        task.count();
        refused.note(task);
        task.state = State.RESPONDING;
        task.sendResponse();
    }

    void release(ScsiTask task, boolean answered) {
        if (shutDown) {
            return;
        }
        if (task.state != State.WAITING) {
            pool.free(task.poolOffset, task.poolBytes);
            flow().finish(task.chargedBytes);
            orderedTaskRuns = false;
        }
        task.state = State.FREE;
        caps().release(task);
        settle(task);
        task.finished(answered);
        checkQuiet();
        startWaitingTasks();
    }

    private static void settle(ScsiTask task) {
        if (!task.abortWaiters.isEmpty()) {
            List<Runnable> waiters = List.copyOf(task.abortWaiters);
            task.abortWaiters.clear();
            waiters.forEach(Runnable::run);
        }
    }

    /**
     * Aborts the matching tasks. Any thread may call this. The future says whether any task matched, and completes once
     * none of them can change the volume.
     *
     * @param ownTasks whether the tasks belong to the nexus that asked for the abort. Such tasks get no response, and
     *     the future also waits until the target has stopped using the initiator's memory for them
     */
    CompletableFuture<Boolean> abort(Predicate<ScsiTask> filter, boolean ownTasks) {
        CompletableFuture<Boolean> done = new CompletableFuture<>();
        owner.execute(() -> {
            List<ScsiTask> matching = tasks.stream()
                    .filter(task -> task.state != State.FREE && filter.test(task))
                    .toList();
            AtomicInteger pending = new AtomicInteger(1);
            Runnable countDown = () -> {
                if (pending.decrementAndGet() == 0) {
                    done.complete(!matching.isEmpty());
                }
            };
            for (ScsiTask task : matching) {
                task.abort = ownTasks || task.abort == Abort.SILENT ? Abort.SILENT : Abort.WITH_STATUS;
                if (task.state == State.EXECUTING || (ownTasks && !shutDown)) {
                    pending.incrementAndGet();
                    task.abortWaiters.add(countDown);
                    task.withdrawHeldIo();
                }
            }
            if (ownTasks && !shutDown) {
                matching.forEach(this::dropIfIdle);
            }
            matching.forEach(task -> caps().passAborted(task));
            startWaitingTasks();
            countDown.run();
        });
        return done;
    }

    private void dropIfIdle(ScsiTask task) {
        if (task.abort == Abort.SILENT
                && (waiting.remove(task)
                        || caps().remove(task)
                        || (task.state == State.RECEIVING && task.canStopReceiving()))) {
            release(task, false);
        }
    }

    /** The connection is gone: nothing more is started, and the transport is not called again. */
    @Override
    public void shutDown() {
        requirePollerThread();
        shutDown = true;
        open = false;
        waiting.clear();
        if (login != null) {
            caps().clear();
        }
        tasks.forEach(ScsiTask::withdrawHeldIo);
        tasks.stream().filter(task -> task.state != State.EXECUTING).forEach(TaskSet::settle);
        checkDrained();
    }

    private void checkDrained() {
        if (executing == 0) {
            drained.complete(true);
        }
    }
}
