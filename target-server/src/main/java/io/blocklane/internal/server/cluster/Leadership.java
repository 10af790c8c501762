package io.blocklane.internal.server.cluster;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeIo.Op;
import io.blocklane.internal.server.volume.VolumeIo.Status;
import java.io.IOException;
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
 * This node's time as a group's leader, within one term. One thread has one entry in flight: whatever queues up
 * meanwhile becomes the next, and each is put together with every earlier one applied. Any failure ends it.
 */
final class Leadership {
    private static final Logger LOG = LoggerFactory.getLogger(Leadership.class);
    private static final long MAX_LINGER_NANOS = TimeUnit.MILLISECONDS.toNanos(2);

    /** Runs with nothing in flight. Null only proves that this node still leads. */
    interface Decision {
        @Nullable
        Step decide() throws IOException;
    }

    private sealed interface Work {}

    private record Change(VolumeIo io) implements Work {}

    /** A request that has its result, and waits for proof that this node led when it got it. */
    private record Confirmation(VolumeIo io, Status result) implements Work {}

    private record Renewal() implements Work {}

    private interface Proposal {
        @Nullable
        Entry make() throws IOException;
    }

    private record Exclusive(Proposal proposal, CompletableFuture<Boolean> done) implements Work {}

    private final Node node;
    private final Group group;
    private final Replica replica;
    private final Member member;
    private final long term;
    private final Lease lease = new Lease();
    private final Batch batch = new Batch();
    private final Stager stager;
    private final ReentrantLock lock = new ReentrantLock();
    private final Condition arrived = lock.newCondition();
    private final Queue<Work> queue = new ArrayDeque<>();
    private final AtomicBoolean renewing = new AtomicBoolean();
    private final CompletableFuture<Boolean> over = new CompletableFuture<>();
    private volatile CompletableFuture<?> inFlight = CompletableFuture.completedFuture(true);
    private volatile long proposals;
    private volatile boolean serving;
    private volatile boolean ending;
    private volatile boolean abandoned;
    /** How long the queue has to be for the thread to want waking. */
    private int wanted = 1;

    Leadership(Node node, Group group, Replica replica, Member member, long term) {
        this.node = node;
        this.group = group;
        this.replica = replica;
        this.member = member;
        this.term = term;
        stager = new Stager(replica, group.mender(), batch);
    }

    void start() {
        new Thread(this::run, "leader-" + group.number()).start();
    }

    Replica replica() {
        return replica;
    }

    long term() {
        return term;
    }

    boolean isServing() {
        return serving;
    }

    /** The number of the entry that it is waiting for, if any. */
    @Nullable
    Long awaitedEntry() {
        return inFlight.isDone() ? null : proposals;
    }

    /** For a result that was read since it began to serve. True if no other node can have served meanwhile. */
    boolean holdsLease() {
        long now = System.nanoTime();
        if (lease.isDueAt(now) && !renewing.get() && !renewing.getAndSet(true)) {
            enqueue(new Renewal());
        }
        return lease.holdsAt(now);
    }

    /** Completes the request with that result, once it is known to be current. */
    void confirm(VolumeIo io, Status result) {
        if (holdsLease()) {
            io.complete(result);
        } else {
            enqueue(new Confirmation(io, result));
        }
    }

    void submit(VolumeIo change) {
        enqueue(new Change(change));
    }

    /** Returns whether there was a step to take. */
    boolean take(Decision decision) throws IOException {
        return Waiting.result(propose(() -> {
            Step step = decision.decide();
            return step == null ? null : Entry.of(term, step);
        }));
    }

    /** Has every replica take a digest of its content, at one index. */
    CompletableFuture<Boolean> proposeDigest() {
        return propose(() -> Entry.digest(term));
    }

    private CompletableFuture<Boolean> propose(Proposal proposal) {
        CompletableFuture<Boolean> done = new CompletableFuture<>();
        enqueue(new Exclusive(proposal, done));
        return done;
    }

    /** Throws unless what was read since it began to serve was current. */
    void prove() throws IOException {
        if (!holdsLease()) {
            take(() -> null);
        }
    }

    private void enqueue(Work work) {
        lock.lock();
        try {
            if (!ending) {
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
        } else if (work instanceof Confirmation confirmation) {
            confirmation.io().complete(Status.NOT_LEADER);
        } else if (work instanceof Exclusive exclusive) {
            exclusive.done().completeExceptionally(group.noLeader());
        }
    }

    /** It takes no more requests. Completes once the entry in flight has its answer. */
    CompletableFuture<?> end() {
        lock.lock();
        try {
            ending = true;
            serving = false;
            arrived.signal();
        } finally {
            lock.unlock();
        }
        return over;
    }

    /** As {@link #end}, without waiting for that answer. */
    void abandon() {
        abandoned = true;
        var unused = end();
        inFlight.completeExceptionally(new IOException("this node no longer leads"));
    }

    boolean isOver() {
        return over.isDone();
    }

    private void run() {
        try {
            prepare();
            for (int expected = 1, linger = 0; gather(expected, linger); ) {
                long start = System.nanoTime();
                expected = peek() instanceof Exclusive ? takeStep() : commitBatch();
                linger = (int) Math.min(MAX_LINGER_NANOS, (System.nanoTime() - start) / 2);
            }
        } catch (IOException e) {
            LOG.debug("The lead of group {} has ended: {}", group.number(), e.getMessage());
        } catch (InterruptedException | RuntimeException e) {
            LOG.error("The leader of group {} hit a bug", group.number(), e);
        } finally {
            var unused = end();
            lease.revoke();
            for (Work work = poll(); work != null; work = poll()) {
                refuse(work);
            }
            over.complete(true);
        }
    }

    private void prepare() throws IOException {
        long elected = System.nanoTime();
        // This also settles whatever an earlier leadership in the same term left in doubt.
        commit(Entry.of(term, batch));
        Waiting.sleep(Lease.SUCCESSOR_WAIT.minusNanos(System.nanoTime() - elected));
        if (group.number() != Group.CATALOG) {
            awaitCatalog();
            Waiting.result(node.hosts().takeOver(group.number()));
        }
        lock.lock();
        try {
            serving = !ending;
        } finally {
            lock.unlock();
        }
        group.refresh();
    }

    /** With an older one, it could let in a host that has lost its rights. */
    private void awaitCatalog() throws IOException {
        try {
            node.catalog().awaitEnforced(replica.number(Request.Advance.CATALOG_VERSION));
        } catch (IOException e) {
            LOG.warn("This node gives up the lead of group {}: {}", group.number(), e.getMessage());
            node.background().execute(() -> group.handOver(null));
            throw e;
        }
    }

    /**
     * Hosts answer a batch's results with as many new requests, one by one. Without a short wait for those, the first
     * would get an entry to itself, and an entry costs as much as dozens of writes.
     */
    private boolean gather(int expected, long lingerNanos) throws InterruptedException {
        lock.lock();
        try {
            wanted = expected;
            for (long left = lingerNanos; queue.size() < expected && left > 0 && !ending; ) {
                left = arrived.awaitNanos(left);
            }
            wanted = 1;
            while (queue.isEmpty() && !ending) {
                arrived.await();
            }
            return !ending;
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

    private int takeStep() throws IOException {
        Exclusive work = (Exclusive) requireNonNull(poll());
        try {
            Entry entry = work.proposal().make();
            batch.clear();
            commit(entry == null ? Entry.of(term, batch) : entry);
            work.done().complete(entry != null);
            return 1;
        } catch (IOException | RuntimeException e) {
            work.done()
                    .completeExceptionally(
                            new UnansweredException("group " + group.number() + " lost its leader meanwhile"));
            throw e;
        }
    }

    /** Returns how many requests to expect for the next. */
    private int commitBatch() throws IOException {
        batch.clear();
        List<Confirmation> results = new ArrayList<>();
        int staged = 0;
        boolean committed = false;
        try {
            boolean room = group.hasRoom();
            for (Work work = peek(); work != null && !(work instanceof Exclusive) && !batch.isFull(); work = peek()) {
                if (work instanceof Change change) {
                    VolumeIo io = change.io();
                    results.add(
                            new Confirmation(io, room || io.op() == Op.DISCARD ? stager.stage(io) : Status.NO_SPACE));
                    staged++;
                } else if (work instanceof Confirmation confirmation) {
                    results.add(confirmation);
                }
                poll();
            }
            commit(Entry.of(term, batch));
            committed = true;
            return batch.isFull() ? 1 : locked(queue::size) + staged;
        } finally {
            for (Confirmation result : results) {
                result.io().complete(committed ? result.result() : Status.IN_DOUBT);
            }
        }
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // one writer
    private void commit(Entry entry) throws IOException {
        long proposedAt = System.nanoTime();
        proposals++;
        inFlight = member.propose(entry);
        if (abandoned) {
            abandon();
        }
        Waiting.result(inFlight);
        lease.extendFrom(proposedAt);
        renewing.set(false);
    }
}
