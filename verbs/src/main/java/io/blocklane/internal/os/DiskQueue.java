package io.blocklane.internal.os;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Deque;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A poller thread's asynchronous disk transfers, for files opened with O_DIRECT. The poller {@link #bind}s the queue to
 * its thread, where the store finds it, calls {@link #submit} when asked to, and calls {@link #poll} when {@link #eventFd}
 * is readable.
 *
 * <p>The queue is only a fast path, and never waits. A transfer that would make the kernel wait for a lock or for file
 * system metadata is reported as failed, as is one that meets an error. Its owner repeats it with a blocking call on
 * another thread, which either succeeds or explains the error.
 */
public final class DiskQueue implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(DiskQueue.class);
    private static final long WARNING_INTERVAL_NANOS = TimeUnit.MINUTES.toNanos(1);

    /** Stays below the 256 requests at which a typical block device makes the submitting thread wait. */
    private static final int DEPTH = 128;

    /**
     * A disk often completes a host's whole queue at once. Answering it in parts lets the host, the poller and the disk
     * work at the same time, instead of passing one batch around.
     */
    private static final int COMPLETIONS_PER_POLL = 8;

    private static final int NO_TIMEOUT = -1;
    private static final ThreadLocal<@Nullable DiskQueue> OF_THREAD = new ThreadLocal<>();

    /** Is told the outcome of a transfer, on the queue's thread. It must not throw. */
    public interface Completion {
        void transferred(boolean succeeded);
    }

    /** An open file. */
    public interface File {
        int fd();

        /** Called when a write has succeeded, before its completion. */
        void noteWritten();
    }

    private static final class Transfer {
        boolean write;

        @Nullable
        File file;

        long position;
        long address;
        int length;

        @Nullable
        Completion completion;
    }

    private final EventFd completed = new EventFd();
    private final PollSet completions = new PollSet();
    private final Runnable requestSubmit;
    private final Queue<Transfer> waiting = new ArrayDeque<>();
    private final Deque<Transfer> spare = new ArrayDeque<>();
    private final @Nullable Transfer[] inFlight = new Transfer[DEPTH];
    private final BitSet usedTags = new BitSet(DEPTH);
    private final AioRing.Results finish = this::finish;

    /** Created by the first transfer, because closing a ring takes tens of milliseconds. */
    private @Nullable AioRing ring;

    private boolean refused;
    private long lastWarning = System.nanoTime() - WARNING_INTERVAL_NANOS;

    /** @param requestSubmit has the thread call {@link #submit} once it has handled the input that is at hand */
    public DiskQueue(Runnable requestSubmit) throws IOException {
        this.requestSubmit = requestSubmit;
        completions.add(completed.fd());
    }

    /** Returns why the kernel would refuse a queue's transfers, or empty if it takes them. */
    public static Optional<String> refusal() {
        return Probe.REFUSAL;
    }

    private static final class Probe {
        static final Optional<String> REFUSAL = run();

        /** The ring is left open, because closing it would delay the server's start. */
        private static Optional<String> run() {
            try {
                var unused = new AioRing(1, -1);
                return Optional.empty();
            } catch (IOException e) {
                return Optional.of(String.valueOf(e.getMessage()));
            }
        }
    }

    /** Makes this the queue of the calling thread. */
    public void bind() {
        OF_THREAD.set(this);
    }

    /**
     * Lets a thread that is no poller use the queue. It is that thread's queue only during this call, which runs the
     * action and then waits for the transfers that it has started.
     */
    public void runAndDrain(Runnable action) {
        bind();
        try {
            action.run();
        } finally {
            drain();
            OF_THREAD.remove();
        }
    }

    private void drain() {
        while (!waiting.isEmpty() || !usedTags.isEmpty()) {
            if (poll() == 0) {
                completions.await(NO_TIMEOUT);
                clearEvent();
            }
        }
    }

    public static @Nullable DiskQueue ofThisThread() {
        return OF_THREAD.get();
    }

    /** Becomes readable when a transfer has finished, and stays so until {@link #clearEvent}. */
    public int eventFd() {
        return completed.fd();
    }

    public void clearEvent() {
        completed.clear();
    }

    /** Queues a transfer. Its memory must stay valid until the completion is called. */
    public void add(boolean write, File file, long position, long address, int length, Completion completion) {
        Transfer transfer = spare.isEmpty() ? new Transfer() : spare.pop();
        transfer.write = write;
        transfer.file = file;
        transfer.position = position;
        transfer.address = address;
        transfer.length = length;
        transfer.completion = completion;
        waiting.add(transfer);
        if (waiting.size() == 1) {
            requestSubmit.run();
        }
    }

    /**
     * Completes a few of the transfers that have finished, and submits those that wait. Returns how many it handled.
     * Call it again while {@link #hasFinished}.
     */
    public int poll() {
        return (ring == null ? 0 : ring.reap(finish, COMPLETIONS_PER_POLL)) + submit();
    }

    /** Submits the waiting transfers, as far as the ring has room. Returns how many it submitted. */
    public int submit() {
        int submitted = 0;
        while (!waiting.isEmpty() && usedTags.nextClearBit(0) < DEPTH) {
            submitted += submitWaiting();
        }
        return submitted;
    }

    /** Whether finished transfers are waiting for a {@link #poll}. */
    public boolean hasFinished() {
        return ring != null && ring.hasResults();
    }

    private int submitWaiting() {
        AioRing open = openRing();
        if (open == null) {
            complete(waiting.remove(), false);
            return 1;
        }
        int count = 0;
        for (int tag; !waiting.isEmpty() && (tag = usedTags.nextClearBit(0)) < DEPTH; count++) {
            Transfer next = waiting.remove();
            usedTags.set(tag);
            inFlight[tag] = next;
            open.prepare(tag, next.write, requireNonNull(next.file).fd(), next.position, next.address, next.length);
        }
        open.submit(finish);
        return count;
    }

    private @Nullable AioRing openRing() {
        if (ring == null && !refused) {
            try {
                ring = new AioRing(DEPTH, completed.fd());
            } catch (IOException e) {
                refused = true;
                LOG.warn("A thread leaves its disk I/O to other threads, which is slower, because {}", e.getMessage());
            }
        }
        return ring;
    }

    private void finish(int tag, long result) {
        Transfer transfer = requireNonNull(inFlight[tag]);
        usedTags.clear(tag);
        if (result < 0 && result != -Errno.EAGAIN && System.nanoTime() - lastWarning >= WARNING_INTERVAL_NANOS) {
            lastWarning = System.nanoTime();
            LOG.warn(
                    "A disk {} has failed, and is tried once more: {}",
                    transfer.write ? "write" : "read",
                    Errno.describe((int) result));
        }
        complete(transfer, result == transfer.length);
    }

    private void complete(Transfer transfer, boolean succeeded) {
        Completion completion = requireNonNull(transfer.completion);
        if (succeeded && transfer.write) {
            requireNonNull(transfer.file).noteWritten();
        }
        transfer.file = null;
        transfer.completion = null;
        spare.push(transfer);
        completion.transferred(succeeded);
    }

    /** Fails the transfers that are left. Call this only after the queue's thread has ended. */
    @Override
    public void close() {
        if (ring != null) {
            ring.close();
            ring = null;
        }
        usedTags.stream().forEach(tag -> complete(requireNonNull(inFlight[tag]), false));
        usedTags.clear();
        while (!waiting.isEmpty()) {
            complete(waiting.remove(), false);
        }
        completed.close();
    }
}
