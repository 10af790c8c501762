package io.blocklane.internal.server.nvme.controller;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.os.BufferPool;
import io.blocklane.internal.proto.nvme.Io;
import io.blocklane.internal.proto.nvme.Sqe;
import io.blocklane.internal.proto.nvme.Status;
import io.blocklane.internal.server.common.Futures;
import io.blocklane.internal.server.common.Invariant;
import io.blocklane.internal.server.export.CapQueue;
import io.blocklane.internal.server.export.Flow;
import io.blocklane.internal.server.export.Lane;
import io.blocklane.internal.server.export.LaneScheduler;
import io.blocklane.internal.server.export.Lanes;
import io.blocklane.internal.server.net.CommandQueue;
import io.blocklane.internal.server.volume.Volume;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import org.jctools.queues.atomic.MpscAtomicArrayQueue;
import org.jspecify.annotations.Nullable;

/**
 * The commands of one queue. The task set takes each {@link NvmeTask} from arrival to response:
 *
 * <ol>
 *   <li>{@link #enqueue} pairs fused commands, and puts an I/O command in the {@link CapQueue}, which holds it back if
 *       its volume has a rate cap.
 *   <li>{@link #startWaitingTasks} gives the task a buffer once its lane's {@link Flow} and its host's
 *       {@link WriteFence} allow it, and has the transport receive the data.
 *   <li>{@link #dataReceived} runs the command, which submits I/O to its volume.
 *   <li>{@link #resumeLater} queues the completion from any thread, and {@link #poll} runs the command's next step.
 *       After the last step, the transport sends the response.
 *   <li>{@link #release} frees the buffer and starts further tasks.
 * </ol>
 *
 * <p>After {@link #shutDown} the task set is {@link #drained} once no task waits for a volume, and only then may the
 * connection's memory be freed. Only the poller thread uses a task set, unless a method says otherwise.
 */
public final class TaskSet implements CommandQueue {
    /** What the task set gets once its host is admitted. */
    private record Admission(Flow flow, CapQueue<NvmeTask> caps, WriteFence fence) {}

    private final NvmeQueue queue;
    private final QueueConnection connection;
    private final BufferPool pool;
    private final CommandStep dispatcher;
    private final List<NvmeTask> tasks = new ArrayList<>();
    private final Queue<NvmeTask> waiting = new ArrayDeque<>();
    private final Queue<NvmeTask> resumable = new MpscAtomicArrayQueue<>(NvmeQueue.MAX_ENTRIES);
    private final CompletableFuture<Boolean> drained = new CompletableFuture<>();
    private final CompletableFuture<Boolean> quiet = new CompletableFuture<>();
    private @Nullable Admission admission;
    /** The first of two fused commands, until the second arrives. */
    private @Nullable NvmeTask unpaired;

    private int buffersOut;
    private boolean starting;
    private boolean awaitingFence;
    private boolean finishing;
    private boolean shutDown;

    TaskSet(NvmeQueue queue, QueueConnection connection, BufferPool pool, CommandStep dispatcher) {
        this.queue = queue;
        this.connection = connection;
        this.pool = pool;
        this.dispatcher = dispatcher;
    }

    void adopt(NvmeTask task) {
        tasks.add(task);
    }

    void admit(Lane lane, Lanes lanes, LaneScheduler scheduler, WriteFence fence) {
        Flow flow = new Flow(lane, lanes, scheduler, connection::execute, this::startWaitingTasks);
        admission = new Admission(flow, new CapQueue<>(flow, waiting::add), fence);
    }

    Flow flow() {
        return requireNonNull(admission).flow();
    }

    /** Caps, lanes and the fence apply only to an I/O queue, so that nothing delays a keep-alive. */
    private @Nullable Admission ofIoQueue() {
        return queue.isAdmin() ? null : admission;
    }

    void enqueue(NvmeTask task) {
        task.state = NvmeTask.State.WAITING;
        int fuse = Sqe.FUSE.getInt(task.command());
        NvmeTask first = unpaired;
        unpaired = null;
        if (first != null && fuse == Sqe.FUSED_SECOND) {
            pair(first, task);
            return;
        }
        if (first != null) {
            first.fail(Status.MISSING_FUSED_COMMAND);
            conclude(first);
        }
        if (fuse == Sqe.FUSED_FIRST && ofIoQueue() != null) {
            unpaired = task;
            return;
        }
        if (fuse != 0) {
            task.fail(fuse == Sqe.FUSED_SECOND ? Status.MISSING_FUSED_COMMAND : Status.INVALID_FIELD);
        }
        schedule(task);
    }

    /** Commands are paired as they arrive, because other commands can overtake one that waits for its data. */
    private void pair(NvmeTask first, NvmeTask second) {
        first.partner = second;
        second.partner = first;
        if (first.opcode() != Io.COMPARE || second.opcode() != Io.WRITE) {
            first.fail(Status.INVALID_FIELD);
        } else if (Math.max(first.transferLength(), second.transferLength()) > Volume.PHYSICAL_BLOCK) {
            first.fail(Status.ATOMIC_WRITE_UNIT_EXCEEDED);
        }
        first.fail(second.status());
        schedule(first);
    }

    private void schedule(NvmeTask task) {
        Admission io = ofIoQueue();
        if (task.status() != Status.SUCCESS) {
            conclude(task);
        } else if (io != null) {
            NamespacePath path = queue.controller().path(task.nsid());
            io.caps().add(task, path == null ? null : path.exported());
            startWaitingTasks();
        } else if (task.transferLength() == 0) {
            execute(task);
        } else {
            waiting.add(task);
            startWaitingTasks();
        }
    }

    /** Tasks start strictly in order of arrival, so that small commands cannot starve a large one of buffers. */
    private void startWaitingTasks() {
        if (starting) {
            return;
        }
        starting = true;
        NvmeTask task;
        while ((task = waiting.peek()) != null && mayStart() && giveBuffer(task)) {
            waiting.remove();
            NvmeTask second = task.partner;
            task.state = NvmeTask.State.RECEIVING;
            task.receiveData();
            if (second != null) {
                second.state = NvmeTask.State.RECEIVING;
                second.receiveData();
            }
        }
        starting = false;
    }

    private boolean mayStart() {
        if (admission == null || !queue.controller().isAttached()) {
            return buffersOut == 0;
        }
        if (queue.isAdmin()) {
            return true;
        }
        CompletableFuture<?> earlierWrites = admission.fence().earlierWrites();
        if (!earlierWrites.isDone() && !awaitingFence) {
            awaitingFence = true;
            var unused = earlierWrites.thenRun(() -> connection.execute(() -> {
                awaitingFence = false;
                startWaitingTasks();
            }));
        }
        return !awaitingFence && !finishing;
    }

    /** The buffer holds the scratch memory, the command's data, and the data of the second fused command. */
    private boolean giveBuffer(NvmeTask task) {
        Admission io = ofIoQueue();
        NvmeTask second = task.partner;
        int scratchBytes = second != null
                ? 2 * Volume.PHYSICAL_BLOCK
                : io != null && task.opcode() == Io.COMPARE ? task.transferLength() : 0;
        int ownBytes = task.bufferBytes();
        int bytes = scratchBytes + ownBytes + (second == null ? 0 : second.bufferBytes());
        int offset = pool.allocate(bytes);
        if (offset == BufferPool.EXHAUSTED) {
            return false;
        }
        if (io != null && !io.flow().tryStart(task.transferLength(), scratchBytes)) {
            pool.free(offset, bytes);
            return false;
        }
        buffersOut++;
        task.inFlow = io != null;
        task.poolOffset = offset;
        task.poolBytes = bytes;
        task.scratch.moveTo(offset, scratchBytes);
        task.data.moveTo(offset + scratchBytes, ownBytes);
        if (second != null) {
            second.data.moveTo(offset + scratchBytes + ownBytes, second.bufferBytes());
        }
        return true;
    }

    void dataReceived(NvmeTask task) {
        if (shutDown) {
            return;
        }
        NvmeTask partner = task.partner;
        task.state = NvmeTask.State.RECEIVED;
        if (partner == null) {
            execute(task);
        } else if (partner.state == NvmeTask.State.RECEIVED) {
            NvmeTask first = firstOf(task);
            first.fail(requireNonNull(first.partner).status());
            execute(first);
        }
    }

    /** The task that carries out this one, which is another only for the second of two fused commands. */
    private static NvmeTask firstOf(NvmeTask task) {
        return task.partner != null && Sqe.FUSE.get(task.command()) == Sqe.FUSED_SECOND ? task.partner : task;
    }

    private void execute(NvmeTask task) {
        Invariant.check(connection.isOnPollerThread(), "only its poller thread runs a queue's commands");
        task.state = NvmeTask.State.EXECUTING;
        if (task.run(dispatcher)) {
            conclude(task);
        }
    }

    /** Queues a task whose wait is over, and wakes the poller thread. Any thread may call this. */
    void resumeLater(NvmeTask task) {
        resumable.add(task);
        connection.wake();
    }

    @Override
    public int poll() {
        int count = resumable.size();
        for (int i = 0; i < count; i++) {
            NvmeTask task = resumable.remove();
            CommandStep next = task.endWait();
            if (shutDown) {
                settle(task);
                checkDrained();
            } else if (task.run(next)) {
                conclude(task);
            }
        }
        return count;
    }

    @Override
    public boolean needsPoll() {
        return !resumable.isEmpty();
    }

    private void conclude(NvmeTask task) {
        settle(task);
        NvmeTask second = task.partner;
        if (second != null) {
            second.fail(Statuses.ofSecondFused(task.status()));
            second.partner = null;
            second.state = NvmeTask.State.RESPONDING;
            task.partner = null;
        }
        task.count();
        respond(task);
        if (second != null) {
            respond(second);
        }
    }

    private void respond(NvmeTask task) {
        task.state = NvmeTask.State.RESPONDING;
        if (!shutDown) {
            task.sendResponse();
        }
    }

    private static void settle(NvmeTask task) {
        if (!task.abortWaiters.isEmpty()) {
            List<CompletableFuture<Boolean>> waiters = List.copyOf(task.abortWaiters);
            task.abortWaiters.clear();
            waiters.forEach(waiter -> waiter.complete(true));
        }
    }

    void release(NvmeTask task) {
        if (shutDown) {
            return;
        }
        if (task.poolOffset != BufferPool.EXHAUSTED) {
            pool.free(task.poolOffset, task.poolBytes);
            task.poolOffset = BufferPool.EXHAUSTED;
            buffersOut--;
        }
        if (task.inFlow) {
            task.inFlow = false;
            flow().finish(task.transferLength());
        }
        task.state = NvmeTask.State.FREE;
        task.finished();
        checkQuiet();
        startWaitingTasks();
    }

    /**
     * Aborts the commands for a namespace. The future completes once none of them can change the volume. Any thread may
     * call this.
     */
    CompletableFuture<?> abortCommandsFor(int nsid, Status status) {
        return CompletableFuture.supplyAsync(
                        () -> select(task -> task.nsid() == nsid).stream()
                                .map(task -> abort(task, status))
                                .toList(),
                        connection::execute)
                .thenCompose(settling -> Futures.all(settling.stream()));
    }

    private CompletableFuture<Boolean> abort(NvmeTask task, Status status) {
        return task.isWaitingForIo()
                ? stopAfterIo(task, status)
                : CompletableFuture.completedFuture(abortUnstarted(task, status));
    }

    private static CompletableFuture<Boolean> stopAfterIo(NvmeTask task, Status status) {
        CompletableFuture<Boolean> settled = new CompletableFuture<>();
        task.abortWaiters.add(settled);
        // The command may have taken effect in part, or even wholly. A host must allow for that after any abort.
        task.fail(task.partner == null ? status : Status.INTERNAL_PATH_ERROR);
        task.withdrawHeldIo();
        return settled;
    }

    /**
     * Carries out an Abort command, and tells whether the command was stopped before it ran. Any thread may call this.
     */
    CompletableFuture<Boolean> abortCommand(int commandId) {
        return CompletableFuture.supplyAsync(
                () -> select(task -> task.commandId() == commandId).stream()
                        .anyMatch(task -> abortUnstarted(firstOf(task), Status.ABORT_REQUESTED)),
                connection::execute);
    }

    private List<NvmeTask> select(Predicate<NvmeTask> filter) {
        return tasks.stream()
                .filter(task -> task.state != NvmeTask.State.FREE && filter.test(task))
                .toList();
    }

    private boolean abortUnstarted(NvmeTask task, Status status) {
        if (shutDown || firstOf(task) != task) {
            return false;
        }
        if (task.state == NvmeTask.State.RECEIVING || task.state == NvmeTask.State.RECEIVED || task.awaitsKeepAlive) {
            // The command is still waiting for its data or for a keep-alive, and is answered when that has come.
            task.fail(status);
            return true;
        }
        if (task.state != NvmeTask.State.WAITING) {
            return false;
        }
        unpaired = unpaired == task ? null : unpaired;
        waiting.remove(task);
        Admission io = ofIoQueue();
        if (io != null && io.caps().remove(task)) {
            io.caps().release(task);
        }
        task.fail(status);
        conclude(task);
        return true;
    }

    /**
     * Stops starting I/O commands. The future completes once those in flight are answered. Any thread may call this.
     */
    CompletableFuture<?> finishInFlight() {
        connection.execute(() -> {
            // Commands that only a rate cap holds back count as in flight too, as far as there are buffers for them.
            requireNonNull(admission).caps().passAll();
            startWaitingTasks();
            finishing = true;
            checkQuiet();
        });
        return CompletableFuture.anyOf(quiet, drained);
    }

    private void checkQuiet() {
        if (finishing && flow().commands() == 0) {
            quiet.complete(true);
        }
    }

    /** A host's other queues belong to the same controller, which ends with this one. */
    @Override
    public void peerTimedOut() {}

    @Override
    public void shutDown() {
        shutDown = true;
        waiting.clear();
        if (admission != null) {
            admission.caps().clear();
        }
        tasks.forEach(NvmeTask::withdrawHeldIo);
        checkDrained();
    }

    private void checkDrained() {
        if (tasks.stream().noneMatch(NvmeTask::isWaitingForIo)) {
            drained.complete(true);
        }
    }

    @Override
    public CompletableFuture<Boolean> drained() {
        return drained;
    }
}
