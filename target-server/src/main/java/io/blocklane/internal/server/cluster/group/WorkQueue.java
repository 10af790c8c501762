package io.blocklane.internal.server.cluster.group;

import io.blocklane.internal.server.cluster.replica.BlockBatch;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A leader's waiting {@link Work}. Any thread adds to it, and one thread waits for it and takes from it. */
final class WorkQueue {
    private final ReentrantLock lock = new ReentrantLock();
    private final Condition changed = lock.newCondition();
    private final Queue<Work> queue = new ArrayDeque<>();
    private long payloadBytes;
    private boolean closed;

    /** The length at which the waiting thread is woken. A full batch always wakes it. */
    private int wanted = 1;

    /** Returns false if the queue is closed. */
    boolean offer(Work work) {
        lock.lock();
        try {
            if (closed) {
                return false;
            }
            queue.add(work);
            payloadBytes += work instanceof Work.Change change ? change.payloadBytes() : 0;
            if (queue.size() >= wanted || hasFullBatch()) {
                changed.signal();
            }
            return true;
        } finally {
            lock.unlock();
        }
    }

    /** Refuses further work, and ends all waits. What is queued can still be taken. */
    void close() {
        locked(() -> closed = true);
        wake();
    }

    /** Has the condition of {@link #awaitFullBatchOr} tested again. */
    void wake() {
        lock.lock();
        try {
            changed.signal();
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

    int size() {
        return locked(queue::size);
    }

    @Nullable
    Work peek() {
        return locked(queue::peek);
    }

    @Nullable
    Work poll() {
        lock.lock();
        try {
            Work work = queue.poll();
            payloadBytes -= work instanceof Work.Change change ? change.payloadBytes() : 0;
            return work;
        } finally {
            lock.unlock();
        }
    }

    /** Whether there is enough for a full entry, which can start while earlier ones are in flight. */
    boolean hasFullBatch() {
        lock.lock();
        try {
            Work first = queue.peek();
            return first != null && !first.needsEarlierEntries() && BlockBatch.isFull(payloadBytes, queue.size());
        } finally {
            lock.unlock();
        }
    }

    /** Waits so long for the expected number of requests, and after that for any. Returns false if the queue is closed. */
    boolean gather(int expected, long lingerNanos) throws InterruptedException {
        lock.lock();
        try {
            wanted = expected;
            for (long left = lingerNanos; queue.size() < expected && !hasFullBatch() && left > 0 && !closed; ) {
                left = changed.awaitNanos(left);
            }
            wanted = 1;
            while (queue.isEmpty() && !closed) {
                changed.await();
            }
            return !closed;
        } finally {
            lock.unlock();
        }
    }

    /** Returns false if the wait has ended for another reason than a full batch. */
    boolean awaitFullBatchOr(BooleanSupplier condition) throws InterruptedException {
        lock.lock();
        try {
            wanted = Integer.MAX_VALUE;
            while (!closed && !condition.getAsBoolean()) {
                if (hasFullBatch()) {
                    return true;
                }
                changed.await();
            }
            return false;
        } finally {
            lock.unlock();
        }
    }
}
