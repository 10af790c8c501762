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
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * This node's time as the leader of one group, within one term. It is the write path of a replicated volume.
 *
 * <p>One worker thread builds the log entries. The requests that queue up while an entry is in flight go into the next
 * one, which is a form of group commit: an entry costs as much as dozens of small writes. Only a full batch gains nothing
 * by waiting, so it follows at once. Writes are answered before the store has them; see {@link UnappliedWrites}. A
 * partial write waits until every earlier entry has been applied, so that it can be merged with the block's content.
 *
 * <p>A leadership goes through the {@link Phase}s in order. Any failure ends it, and the group then starts a new one if
 * this node still leads.
 */
public final class Leadership implements NodeThreads.Worker {
    private static final Logger LOG = LoggerFactory.getLogger(Leadership.class);
    private static final long MAX_LINGER_NANOS = TimeUnit.MILLISECONDS.toNanos(2);

    /** That many full batches keep a link of 25 Gbit/s busy through a round trip of over 2 ms. */
    private static final int MAX_IN_FLIGHT = 8;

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
        /** New requests are refused. The entries in flight may still commit. */
        ENDING
    }

    /**
     * An entry that has been proposed.
     *
     * @param committed completes once the entry has been applied, or for a batch once it has committed, unless the
     *     leadership is abandoned first
     * @param answered completes after that, once the entry's requests have their answers. Its result is how many
     *     requests to expect for the next entry
     */
    private record Flight(
            long serial, long proposedAt, CompletableFuture<?> committed, CompletableFuture<Integer> answered) {}

    private final NodeContext node;
    private final Owner group;
    private final Replica replica;
    private final RaftMember member;
    private final long term;
    private final Lease lease = new Lease();
    private final BlockBatch batch = new BlockBatch();
    private final WriteResolver resolver;
    private final WorkQueue queue = new WorkQueue();
    private final HeldWrites held;
    private final UnappliedWrites unapplied;
    private final Queue<Flight> flights = new ConcurrentLinkedQueue<>();
    private final AtomicBoolean renewing = new AtomicBoolean();
    private final AtomicReference<Phase> phase = new AtomicReference<>(Phase.ELECTED);
    private final CompletableFuture<Boolean> over = new CompletableFuture<>();
    private volatile boolean abandoned;
    private volatile boolean resigning;
    private long proposals;
    private long servesFrom;

    // When a batch completes, hosts send about as many new requests, one by one. Without a short wait for them, the
    // first would get an entry to itself.
    private int expectedRequests = 1;
    private long lingerNanos;

    Leadership(NodeContext node, Owner group, Replica replica, RaftMember member, long term, BlockRepair blockRepair) {
        this.node = node;
        this.group = group;
        this.replica = replica;
        this.member = member;
        this.term = term;
        resolver = new WriteResolver(replica, blockRepair, batch);
        held = new HeldWrites(node.clock(), group.number());
        unapplied = new UnappliedWrites(member, term, () -> {
            var unused = end();
        });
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
        return phase.get() == Phase.SERVING;
    }

    /** The serial number of the oldest proposal that has not been applied, or null if there is none. */
    @Nullable
    Long proposalInFlight() {
        Flight oldest = flights.peek();
        Long answered = unapplied.oldest();
        return answered != null || oldest == null ? answered : Long.valueOf(oldest.serial());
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
            enqueue(new Work.Renewal());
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
            enqueue(new Work.PendingResult(io, result));
        }
    }

    /**
     * Returns what a read of that range of the store has to wait for, or null if it need not wait. The future fails if
     * the store will not catch up under this leadership.
     */
    public @Nullable CompletableFuture<?> unappliedWritesTo(long volume, long offset, int length) {
        return unapplied.covering(volume, offset, length);
    }

    /** Blocks until the store shows every write that has been answered. */
    public void awaitStore() throws NoLeaderException {
        try {
            node.clock().await(unapplied.all());
        } catch (IOException e) {
            throw group.noLeader();
        }
    }

    public void submit(VolumeIo change, WriteGate gate) {
        enqueue(new Work.Change(change, gate));
    }

    /** Lets held writes go on if they may, and refuses those that have waited too long. */
    public void reviewHeldWrites() {
        held.takeReleased().forEach(this::enqueue);
        held.takeOverdue().forEach(this::refuse);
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

    private CompletableFuture<Boolean> propose(Work.Proposal proposal) {
        CompletableFuture<Boolean> done = new CompletableFuture<>();
        enqueue(new Work.Exclusive(proposal, done));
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
        if (!queue.offer(work)) {
            refuse(work);
        }
    }

    private void refuse(Work work) {
        if (work instanceof Work.Change change) {
            change.io().complete(Status.NOT_LEADER);
        } else if (work instanceof Work.PendingResult confirmation) {
            confirmation.io().complete(Status.NOT_LEADER);
        } else if (work instanceof Work.Exclusive exclusive) {
            exclusive.done().completeExceptionally(group.noLeader());
        }
    }

    /** Stops accepting requests. The future completes once the entries in flight have committed or failed. */
    CompletableFuture<?> end() {
        phase.set(Phase.ENDING);
        queue.close();
        return over;
    }

    /** Like {@link #end}, and logs that the lease has ended, so that the successor need not wait for it. */
    CompletableFuture<?> resign() {
        // A leader that does not serve yet has not waited for the lease before its own, and cannot speak for it.
        resigning = isServing();
        return end();
    }

    /** Like {@link #end}, but fails the entries in flight at once instead of waiting for their outcome. */
    void abandon() {
        abandoned = true;
        var unused = end();
        IOException cause = new IOException("this node no longer leads");
        flights.forEach(flight -> flight.committed().completeExceptionally(cause));
        unapplied.fail(cause);
    }

    boolean isOver() {
        return over.isDone();
    }

    @Override
    public boolean isReady() {
        return switch (requireNonNull(phase.get())) {
            case ELECTED, ENDING -> true;
            case WAITING_OUT_OLD_LEASE -> node.clock().hasReached(servesFrom);
            case SERVING -> flights.isEmpty() ? queue.peek() != null : hasOldestLanded() || queue.hasFullBatch();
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
        switch (requireNonNull(phase.get())) {
            case ELECTED -> {
                servesFrom = replica.leaderHasResigned()
                        ? node.clock().nanoTime()
                        : member.entriesReceivedAt() + Lease.SUCCESSOR_WAIT.toNanos();
                commit(emptyEntry());
                phase.compareAndSet(Phase.ELECTED, Phase.WAITING_OUT_OLD_LEASE);
            }
            case WAITING_OUT_OLD_LEASE -> {
                node.clock().sleep(Duration.ofNanos(servesFrom - node.clock().nanoTime()));
                group.prepareToServe(replica);
                phase.compareAndSet(Phase.WAITING_OUT_OLD_LEASE, Phase.SERVING);
                group.refresh();
            }
            case SERVING -> serve();
            case ENDING -> {
                while (!flights.isEmpty()) {
                    awaitOldest();
                }
                if (resigning && !abandoned) {
                    lease.revoke();
                    commit(LogEntry.resignation(term));
                }
                return false;
            }
        }
        return true;
    }

    private void serve() throws IOException, InterruptedException {
        if (!flights.isEmpty()) {
            if (flights.size() < MAX_IN_FLIGHT && queue.awaitFullBatchOr(this::hasOldestLanded)) {
                proposeBatch();
            } else {
                awaitOldest();
            }
        } else if (queue.gather(expectedRequests, lingerNanos)) {
            if (queue.peek() instanceof Work.Exclusive) {
                commitExclusive();
            } else {
                proposeBatch();
            }
        }
    }

    private void finish() {
        abandon();
        // An entry that has just committed may still be extending the lease.
        flights.forEach(flight -> node.clock().join(flight.answered().handle((result, failure) -> true)));
        flights.clear();
        lease.revoke();
        for (Work work = queue.poll(); work != null; work = queue.poll()) {
            refuse(work);
        }
        held.takeAll().forEach(this::refuse);
        over.complete(true);
    }

    private LogEntry emptyEntry() {
        batch.clear();
        return LogEntry.of(term, batch);
    }

    private void commitExclusive() throws IOException {
        Work.Exclusive work = (Work.Exclusive) requireNonNull(queue.poll());
        try {
            awaitStore();
            LogEntry entry = work.proposal().make();
            commit(entry == null ? emptyEntry() : entry);
            if (entry != null) {
                // Followers learn of a commit from the next entry, or else from a heartbeat, which is far off.
                enqueue(new Work.Renewal());
            }
            work.done().complete(entry != null);
        } catch (IOException | RuntimeException e) {
            work.done()
                    .completeExceptionally(
                            new UnansweredException("group " + group.number() + " lost its leader meanwhile"));
            throw e;
        }
    }

    /** Proposes queued requests as one entry. */
    private void proposeBatch() throws IOException {
        batch.clear();
        List<Work.PendingResult> results = new ArrayList<>();
        int changes = 0;
        try {
            boolean room = group.hasRoom();
            for (Work work = queue.peek(); work != null && fitsBatch(work); work = queue.peek()) {
                if (work instanceof Work.Change change) {
                    if (change.needsEarlierEntries()) {
                        awaitStore();
                    }
                    WriteGate.State gate = change.gate().stateIn(group.number());
                    if (gate == WriteGate.State.HELD) {
                        held.add(change);
                    } else {
                        results.add(new Work.PendingResult(
                                change.io(),
                                gate == WriteGate.State.OPEN ? addToBatch(change.io(), room) : Status.NOT_LEADER));
                        changes++;
                    }
                } else if (work instanceof Work.PendingResult confirmation) {
                    results.add(confirmation);
                }
                var unused = queue.poll();
            }
            long proposedAt = node.clock().nanoTime();
            CompletableFuture<?> committed = unapplied.propose(batch, ++proposals);
            // After a full batch, there is no need to wait for more.
            track(proposedAt, committed, true, results, batch.isFull() ? 0 : changes);
        } catch (IOException | RuntimeException e) {
            answer(results, false);
            throw e;
        }
    }

    private Status addToBatch(VolumeIo io, boolean room) {
        return room || io.op() == Op.DISCARD ? resolver.addToBatch(io) : Status.NO_SPACE;
    }

    private boolean fitsBatch(Work work) {
        return !batch.isFull()
                && !(work instanceof Work.Exclusive)
                && (flights.isEmpty() || !work.needsEarlierEntries());
    }

    private static void answer(List<Work.PendingResult> results, boolean committed) {
        for (Work.PendingResult result : results) {
            result.io().complete(committed ? result.result() : Status.IN_DOUBT);
        }
    }

    /** Call this only with no entry in flight. */
    private void commit(LogEntry entry) throws IOException {
        long proposedAt = node.clock().nanoTime();
        proposals++;
        track(proposedAt, member.propose(entry.bytes(), loggedIn -> {}), !entry.isResignation(), List.of(), 0);
        awaitOldest();
    }

    /**
     * Puts the latest proposal in flight. Its requests are answered on Raft's own thread, which saves them a handover.
     *
     * @param proposedAt a time before the proposal, from which the lease may run
     */
    private void track(
            long proposedAt,
            CompletableFuture<?> committed,
            boolean extendsLease,
            List<Work.PendingResult> results,
            int changes) {
        CompletableFuture<Integer> answered = committed.handle((result, failure) -> {
            if (failure != null) {
                answer(results, false);
                throw failure instanceof CompletionException wrapped ? wrapped : new CompletionException(failure);
            }
            if (extendsLease) {
                lease.extendFrom(proposedAt);
                renewing.set(false);
            }
            int expected = changes == 0 ? 1 : changes + queue.size();
            answer(results, true);
            return expected;
        });
        flights.add(new Flight(proposals, proposedAt, committed, answered));
        var unused = answered.whenComplete((result, failure) -> queue.wake());
        if (abandoned) {
            // A call of abandon on another thread may have missed this entry.
            abandon();
        }
    }

    private boolean hasOldestLanded() {
        return flights.element().answered().isDone();
    }

    private void awaitOldest() throws IOException {
        Flight oldest = flights.element();
        expectedRequests = node.clock().await(oldest.answered());
        flights.remove();

        lingerNanos = Math.min(MAX_LINGER_NANOS, (node.clock().nanoTime() - oldest.proposedAt()) / 2);
    }
}
