package io.blocklane.internal.server.cluster.group;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.node.NodeThreads;
import io.blocklane.internal.server.cluster.node.UnansweredException;
import io.blocklane.internal.server.cluster.raft.RaftMember;
import io.blocklane.internal.server.cluster.replica.BlockBatch;
import io.blocklane.internal.server.cluster.replica.ControlEntry;
import io.blocklane.internal.server.cluster.replica.LogEntry;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.cluster.resync.BlockRepair;
import io.blocklane.internal.server.volume.NoLeaderException;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeIo.Op;
import io.blocklane.internal.server.volume.VolumeIo.Status;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * This node's time as the leader of one group, within one term. It is the write path of a replicated volume.
 *
 * <p>One worker thread keeps one log entry in flight. The requests that queue up meanwhile go into the next entry,
 * which is a form of group commit. Each entry is therefore built after every earlier one has been applied, so a partial
 * write can be merged with the block's current content.
 *
 * <p>A leadership goes through the {@link Phase}s in order. Any failure ends it, and the group then starts a new one if
 * this node still leads.
 */
public final class Leadership implements NodeThreads.Worker {
    private static final Logger LOG = LoggerFactory.getLogger(Leadership.class);
    private static final long MAX_LINGER_NANOS = TimeUnit.MILLISECONDS.toNanos(2);

    /**
     * Builds a control entry on the worker thread, while no other entry is in flight. If the result is null, an empty
     * entry is committed, which only proves that this node still leads.
     */
    public interface Decision {
        @Nullable
        ControlEntry decide() throws IOException;
    }

    /** What a leadership needs of its group. */
    interface Owner {
        int number();

        /** Whether enough replicas have room for new data. */
        boolean hasRoom();

        /** Blocks until hosts may be served by this replica. */
        void prepareToServe(Replica replica) throws IOException;

        void refresh();

        NoLeaderException noLeader();
    }

    private enum Phase {
        /**
         * The new leader has to commit an empty entry, which settles any entry that an earlier leadership left in
         * doubt.
         */
        ELECTED,
        /** The previous leader's lease may not have expired yet. */
        WAITING_OUT_OLD_LEASE,
        SERVING,
        /** New requests are refused. The entry in flight may still commit. */
        ENDING
    }

    private sealed interface Work {}

    private record Change(VolumeIo io) implements Work {}

    /**
     * A request whose result holds once the next entry commits. For a change, that entry carries it. For a read or a
     * flush, the commit proves that this node still leads.
     */
    private record PendingResult(VolumeIo io, Status result) implements Work {}

    private record Renewal() implements Work {}

    private interface Proposal {
        @Nullable
        LogEntry make() throws IOException;
    }

    /** Work that needs a log entry to itself, and so is never batched with writes. */
    private record Exclusive(Proposal proposal, CompletableFuture<Boolean> done) implements Work {}

    private final NodeContext node;
    private final Owner group;
    private final Replica replica;
    private final RaftMember member;
    private final long term;
    private final Lease lease = new Lease();
    private final BlockBatch batch = new BlockBatch();
    private final WriteResolver resolver;
    private final ReentrantLock lock = new ReentrantLock();
    private final Condition arrived = lock.newCondition();
    private final Queue<Work> queue = new ArrayDeque<>();
    private final AtomicBoolean renewing = new AtomicBoolean();
    private final CompletableFuture<Boolean> over = new CompletableFuture<>();
    private volatile CompletableFuture<?> inFlight = CompletableFuture.completedFuture(true);
    private volatile long proposals;
    private volatile boolean abandoned;
private volatile boolean resigning;
    /** The queue length at which the worker thread is woken. */
    private int wanted = 1;

    private volatile Phase phase = Phase.ELECTED;
    private long servesFrom;

    // How many requests the worker expects for the next entry, and how long it waits for them. See gather().
    private int expectedRequests = 1;
    private long lingerNanos;

    Leadership(NodeContext node, Owner group, Replica replica, RaftMember member, long term, BlockRepair blockRepair) {
        this.node = node;
        this.group = group;
        this.replica = replica;
        this.member = member;
        this.term = term;
        resolver = new WriteResolver(replica, blockRepair, batch);
    }

    void start() {
        node.threads().start("leader-" + group.number(), this);
    }

    public Replica replica() {
        return replica;
    }

    long term() {
        return term;
    }

    boolean isServing() {
        return phase == Phase.SERVING;
    }

    /** The serial number of the proposal in flight, or null if there is none. */
    @Nullable
    Long proposalInFlight() {
        return inFlight.isDone() ? null : proposals;
    }

    /**
     * Whether the read lease holds, which proves that no later leader has begun to serve. Call this
     * after reading a result. It also queues a renewal of the lease when one is due.
     */
    public boolean holdsLease() {
        long now = node.clock().nanoTime();
        renewLeaseIfDueAt(now);
        return lease.holdsAt(now);
    }

    void renewLeaseIfDue() {
        renewLeaseIfDueAt(node.clock().nanoTime());
    }

    private void renewLeaseIfDueAt(long now) {
        if (lease.isDueAt(now) && !renewing.get() && !renewing.getAndSet(true)) {
            enqueue(new Renewal());
        }
    }

    /**
     * Completes the request with {@code result} once that is known to be current: at once under the lease, and
     * otherwise after the next entry commits.
     */
    public void confirm(VolumeIo io, Status result) {
        if (holdsLease()) {
            io.complete(result);
        } else {
            enqueue(new PendingResult(io, result));
        }
    }

    public void submit(VolumeIo change) {
        enqueue(new Change(change));
    }

    /** Commits the control entry that {@code decision} builds. Returns false if it builds none. */
    public boolean commitControlEntry(Decision decision) throws IOException {
        return node.clock().await(propose(() -> {
            ControlEntry entry = decision.decide();
            return entry == null ? null : LogEntry.of(term, entry);
        }));
    }

    /** Has every replica take a digest of its content, at one index. */
    public CompletableFuture<Boolean> proposeDigest() {
        return propose(() -> LogEntry.digest(term));
    }

    private CompletableFuture<Boolean> propose(Proposal proposal) {
        CompletableFuture<Boolean> done = new CompletableFuture<>();
        enqueue(new Exclusive(proposal, done));
        return done;
    }

    /**
     * Confirms that this node still leads, so that whatever was read since it began to serve was current. Throws
     * otherwise.
     */
    public void confirmLeadership() throws IOException {
        if (!holdsLease()) {
            commitControlEntry(() -> null);
        }
    }

    private void enqueue(Work work) {
        lock.lock();
        try {
            if (phase != Phase.ENDING) {
                queue.add(work);
                if (queue.size() >= wanted) {
                    arrived.signal();
                }
                return;
            }
        } finally {
            lock.unlock();
        }
        refuse(work);
    }

    private void refuse(Work work) {
        if (work instanceof Change change) {
            change.io().complete(Status.NOT_LEADER);
        } else if (work instanceof PendingResult confirmation) {
            confirmation.io().complete(Status.NOT_LEADER);
        } else if (work instanceof Exclusive exclusive) {
            exclusive.done().completeExceptionally(group.noLeader());
        }
    }

    /** Stops accepting requests. The future completes once the entry in flight has committed or failed. */
    CompletableFuture<?> end() {
        lock.lock();
        try {
            phase = Phase.ENDING;
            arrived.signal();
        } finally {
            lock.unlock();
        }
        return over;
    }

    /** Like {@link #end}, and logs that the lease has ended, so that the successor need not wait for it. */
CompletableFuture<?> resign() {
    // A leader that does not serve yet has not waited for the lease before its own, and cannot speak for it.
    resigning = isServing();
    return end();
}

/** Like {@link #end}, but fails the entry in flight at once instead of waiting for its outcome. */
    void abandon() {
        abandoned = true;
        var unused = end();
        inFlight.completeExceptionally(new IOException("this node no longer leads"));
    }

    boolean isOver() {
        return over.isDone();
    }

    @Override
    public boolean isReady() {
        return switch (phase) {
            case ELECTED, ENDING -> true;
            case WAITING_OUT_OLD_LEASE -> node.clock().hasReached(servesFrom);
            case SERVING -> peek() != null;
        };
    }

    @Override
    public boolean step() {
        boolean goesOn = false;
        try {
            goesOn = advance();
        } catch (IOException e) {
            LOG.debug("The lead of group {} has ended: {}", group.number(), e.getMessage());
        } catch (InterruptedException | RuntimeException e) {
            LOG.error("The leader of group {} hit a bug", group.number(), e);
        } finally {
            if (!goesOn) {
                finish();
            }
        }
        return goesOn;
    }

    private boolean advance() throws IOException, InterruptedException {
        switch (phase) {
            case ELECTED -> {
                servesFrom = replica.leaderHasResigned() ? node.clock().nanoTime() : member.entriesReceivedAt() + Lease.SUCCESSOR_WAIT.toNanos();
                commitEmptyEntry();
                enter(Phase.WAITING_OUT_OLD_LEASE);
            }
            case WAITING_OUT_OLD_LEASE -> {
                node.clock().sleep(Duration.ofNanos(servesFrom - node.clock().nanoTime()));
                group.prepareToServe(replica);
                enter(Phase.SERVING);
                group.refresh();
            }
            case SERVING -> {
                if (gather()) {
                    commitNextEntry();
                }
            }
            case ENDING -> {
    if (resigning && !abandoned) {
        lease.revoke();
        awaitCommit(LogEntry.resignation(term));
    }
    return false;
}
        }
        return true;
    }

    private void enter(Phase next) {
        lock.lock();
        try {
            if (phase != Phase.ENDING) {
                phase = next;
            }
        } finally {
            lock.unlock();
        }
    }

    private void commitNextEntry() throws IOException {
        long start = node.clock().nanoTime();
        if (peek() instanceof Exclusive) {
            commitExclusive();
            expectedRequests = 1;
        } else {
            commitBatch();
        }
        lingerNanos = Math.min(MAX_LINGER_NANOS, (node.clock().nanoTime() - start) / 2);
    }

    private void finish() {
        var unused = end();
        lease.revoke();
        for (Work work = poll(); work != null; work = poll()) {
            refuse(work);
        }
        over.complete(true);
    }

    /**
     * Waits for the requests of the next group commit, and returns false if the leadership is ending. When a batch
     * completes, hosts send about as many new requests, one by one. Without a short wait the first would get an
     * entry to itself, and an entry costs as much as dozens of writes.
     */
    private boolean gather() throws InterruptedException {
        lock.lock();
        try {
            wanted = expectedRequests;
            for (long left = lingerNanos; queue.size() < expectedRequests && left > 0 && phase != Phase.ENDING; ) {
                left = arrived.awaitNanos(left);
            }
            wanted = 1;
            while (queue.isEmpty() && phase != Phase.ENDING) {
                arrived.await();
            }
            return phase != Phase.ENDING;
        } finally {
            lock.unlock();
        }
    }

    private <T> T locked(Supplier<T> action) {
        lock.lock();
        try {
            return action.get();
        } finally {
            lock.unlock();
        }
    }

    private @Nullable Work peek() {
        return locked(queue::peek);
    }

    private @Nullable Work poll() {
        return locked(queue::poll);
    }

    private void commitEmptyEntry() throws IOException {
        batch.clear();
        commit(LogEntry.of(term, batch));
    }

    private void commitExclusive() throws IOException {
        Exclusive work = (Exclusive) requireNonNull(poll());
        try {
            LogEntry entry = work.proposal().make();
            if (entry == null) {
                commitEmptyEntry();
            } else {
commit(entry);
// Followers learn of a commit from the next entry, or else from a heartbeat, which is far off.
enqueue(new Renewal());
}
            work.done().complete(entry != null);
        } catch (IOException | RuntimeException e) {
            work.done()
                    .completeExceptionally(
                            new UnansweredException("group " + group.number() + " lost its leader meanwhile"));
            throw e;
        }
    }

    /** Commits the queued requests as one entry, and estimates how many will come for the next entry. */
    private void commitBatch() throws IOException {
        batch.clear();
        List<PendingResult> results = new ArrayList<>();
        int changesInEntry = 0;
        boolean committed = false;
        try {
            boolean room = group.hasRoom();
            for (Work work = peek(); work != null && !(work instanceof Exclusive) && !batch.isFull(); work = peek()) {
                if (work instanceof Change change) {
                    VolumeIo io = change.io();
                    Status result = room || io.op() == Op.DISCARD ? resolver.addToBatch(io) : Status.NO_SPACE;
                    results.add(new PendingResult(io, result));
                    changesInEntry++;
                } else if (work instanceof PendingResult confirmation) {
                    results.add(confirmation);
                }
                poll();
            }
            commit(LogEntry.of(term, batch));
            committed = true;
            // Hosts follow each answer with a new request. After a full batch, there is no need to wait for more.
            expectedRequests = batch.isFull() ? 1 : locked(queue::size) + changesInEntry;
        } finally {
            for (PendingResult result : results) {
                result.io().complete(committed ? result.result() : Status.IN_DOUBT);
            }
        }
    }

    private void commit(LogEntry entry) throws IOException {
long proposedAt = node.clock().nanoTime();
awaitCommit(entry);
lease.extendFrom(proposedAt);
renewing.set(false);
}

@SuppressWarnings("NonAtomicVolatileUpdate") // one writer
private void awaitCommit(LogEntry entry) throws IOException {
proposals++;
        inFlight = member.propose(entry.bytes());
        if (abandoned) {
            // A call of abandon on another thread may have failed only the previous future, so fail this one too.
            abandon();
        }
        node.clock().await(inFlight);
    }
}
