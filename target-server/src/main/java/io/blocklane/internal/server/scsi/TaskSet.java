package io.blocklane.internal.server.scsi;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.os.BufferPool;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.ScsiStatus;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.server.scsi.ScsiTask.Abort;
import io.blocklane.internal.server.scsi.ScsiTask.State;
import io.blocklane.internal.server.volume.VolumeIo;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jctools.queues.atomic.MpscAtomicArrayQueue;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** The commands of one connection. Unless a method says otherwise, only the connection's thread calls it. */
public final class TaskSet {
    /** What the SCSI core needs of a connection. Any thread calls these. */
    public interface Owner {
        /** Runs {@code action} on the connection's thread. */
        void execute(Runnable action);

        /** Has the connection's thread call {@link #poll} soon. */
        void wake();

        /** Ends the connection, which then calls {@link #shutDown}. */
        void disconnect(String reason);

        /** The host has fallen silent on another connection. One that cannot probe the host by itself ends. */
        default void disconnectIfUnused() {}

        /** A serial number that grows with each response. Unlike the others, this is for the connection's thread. */
        int responsesSent();

        /** For a transport whose initiators do not say by themselves which responses they have. On the connection's thread. */
        default void askForAcknowledgement() {}
    }

    // The scheduler's notes.
    boolean inLine;
    long lastStart;

    private final Owner owner;
    private final LaneScheduler scheduler;
    private final Consumer<VolumeIo> copier;
    private final BufferPool pool;
    private final List<ScsiTask> tasks = new ArrayList<>();
    private final Queue<ScsiTask> waiting = new ArrayDeque<>();
    private final CapQueue caps;
    private final RefusedCommands refused = new RefusedCommands();
    private final Queue<ScsiTask> completedIo;
    private final CompletableFuture<Boolean> drained = new CompletableFuture<>();
    /** By LUN, the number of the first response after a reset, until the initiator has seen it. */
    private final Map<Integer, Integer> resets = new HashMap<>();

    private final CompletableFuture<Boolean> quiet = new CompletableFuture<>();
    private @Nullable Nexus nexus;
    private @Nullable Attachment attachment;
    private boolean quiescing;
    private int admitted;
    private long admittedBytes;
    private int executing;
    private boolean orderedAdmitted;
    private boolean admitting;
    private boolean open;
    private boolean shutDown;

    public TaskSet(Owner owner, LaneScheduler scheduler, Consumer<VolumeIo> copier, BufferPool pool, int maxTasks) {
        this.copier = copier;
        this.scheduler = scheduler;
        this.owner = owner;
        this.pool = pool;
        caps = new CapQueue(this, waiting::add);
        completedIo = new MpscAtomicArrayQueue<>(maxTasks);
    }

    void adopt(ScsiTask task) {
        tasks.add(task);
    }

    /** Commands wait until those of the session that this one replaces can no longer land. */
    @SuppressWarnings("FutureReturnValueIgnored")
    void join(Nexus joined, Attachment as) {
        attachment = as;
        nexus = joined;
        joined.predecessorsGone()
                .thenRun(() -> owner.execute(() -> {
                    open = !shutDown && !quiescing;
                    admit();
                }));
    }

    public Nexus nexus() {
        return requireNonNull(nexus);
    }

    /** The other connections of its nexus. */
    public List<Owner> siblings() {
        return nexus == null
                ? List.of()
                : nexus.connections().stream()
                        .filter(other -> other != this)
                        .map(TaskSet::owner)
                        .toList();
    }

    Attachment attachment() {
        return requireNonNull(attachment);
    }

    Consumer<VolumeIo> copier() {
        return copier;
    }

    Owner owner() {
        return owner;
    }

    /** Completes, after {@link #shutDown}, once the store has let go of every task's memory. */
    public CompletableFuture<Boolean> drained() {
        return drained;
    }

    /** Any thread. No more commands start, and the result comes once those under way have been answered. */
    CompletableFuture<?> quiesce() {
        owner.execute(() -> {
            // What only a cap has held back is under way as well, as far as it has buffers.
            caps.lift();
            admit();
            quiescing = true;
            open = false;
            checkQuiet();
        });
        return CompletableFuture.anyOf(quiet, drained);
    }

    private void checkQuiet() {
        if (quiescing && admitted == 0) {
            quiet.complete(true);
        }
    }

    int admittedCommands() {
        return admitted;
    }

    long admittedBytes() {
        return admittedBytes;
    }

    /**
     * Any thread. A unit attention stops only the first command that the network held back over a reset. This stops
     * the other writes, which a host that has given the connection up counts on never to land.
     */
    void noteReset(int lun) {
        owner.execute(() -> {
            resets.put(lun, owner.responsesSent());
            owner.askForAcknowledgement();
        });
    }

    void enqueue(ScsiTask task, int responsesSeen) {
        if (!resets.isEmpty()) {
            resets.values().removeIf(response -> responsesSeen - response > 0);
        }
        task.predatesReset =
                !resets.isEmpty() && (resets.containsKey(task.lun) || task.cdb.opcode() == Opcode.EXTENDED_COPY);
        task.state = State.WAITING;
        caps.add(task);
        admit();
    }

    /** Strictly in order of arrival, so that small commands cannot starve a large one of buffers. */
    void admit() {
        if (admitting) {
            return;
        }
        admitting = true;
        ScsiTask task;
        while (open
                && (task = waiting.peek()) != null
                && !orderedAdmitted
                && !(task.ordered && admitted > 0)
                && giveBuffer(task)) {
            waiting.remove();
            admitted++;
            admittedBytes += task.chargedBytes;
            orderedAdmitted = task.ordered;
            task.state = State.RECEIVING;
            task.receiveData();
        }
        admitting = false;
    }

    private boolean giveBuffer(ScsiTask task) {
        int bytes = task.bufferBytes();
        int scratchBytes = CommandTable.needsScratch(task.cdb.opcode()) ? ScsiTask.SCRATCH_BYTES : 0;
        int offset = pool.allocate(scratchBytes + bytes);
        if (offset == BufferPool.EXHAUSTED) {
            return false;
        }
        if (!scheduler.tryStart(this, scratchBytes + task.transferLength())) {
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
        Step first = Objects.requireNonNullElse(task.continuation, Dispatcher::dispatch);
        task.continuation = null;
        step(task, first);
    }

    /** Any thread. */
    void ioCompleted(ScsiTask task) {
        completedIo.add(task);
        owner.wake();
    }

    /** Carries on with the tasks whose I/O has completed by now, and returns how many there were. */
    public int poll() {
        int count = completedIo.size();
        for (int i = 0; i < count; i++) {
            step(completedIo.remove(), ScsiTask::resume);
        }
        return count;
    }

    public boolean needsPoll() {
        return !completedIo.isEmpty();
    }

    private void step(ScsiTask task, Step step) {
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

    /** A bug in one command must not leave its task executing for ever, which would block every later login. */
    private static boolean runGuarded(ScsiTask task, Step step) {
        try {
            return task.run(step);
        } catch (RuntimeException | Error e) {
            LoggerFactory.getLogger(TaskSet.class).error("Command {} failed unexpectedly", task.cdb.opcode(), e);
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
            admitted--;
            admittedBytes -= task.chargedBytes;
            orderedAdmitted = false;
        }
        task.state = State.FREE;
        caps.release(task);
        settle(task);
        task.finished(answered);
        checkQuiet();
        admit();
    }

    private static void settle(ScsiTask task) {
        if (!task.abortWaiters.isEmpty()) {
            List<Runnable> waiters = List.copyOf(task.abortWaiters);
            task.abortWaiters.clear();
            waiters.forEach(Runnable::run);
        }
    }

    /**
     * Aborts the matching tasks. Any thread may call it. The result, whether any matched, comes once none of them can
     * change the volume any more and, for the requester's own tasks, once the target is done with the initiator's memory.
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
            matching.forEach(caps::waive);
            admit();
            countDown.run();
        });
        return done;
    }

    private void dropIfIdle(ScsiTask task) {
        if (task.abort == Abort.SILENT
                && (waiting.remove(task)
                        || caps.remove(task)
                        || (task.state == State.RECEIVING && task.canStopReceiving()))) {
            release(task, false);
        }
    }

    /** The connection is gone: nothing more is started, and the transport is not called again. */
    public void shutDown() {
        shutDown = true;
        open = false;
        waiting.clear();
        caps.clear();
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
