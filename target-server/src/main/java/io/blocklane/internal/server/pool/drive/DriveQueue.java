package io.blocklane.internal.server.pool.drive;

import io.blocklane.internal.os.BufferPool;
import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.os.DiskQueue;
import io.blocklane.internal.os.EventFd;
import io.blocklane.internal.os.NativeMemory;
import io.blocklane.internal.os.PollSet;
import io.blocklane.internal.server.volume.Latencies;
import io.blocklane.internal.server.volume.VolumeIo;
import java.io.IOException;
import java.lang.invoke.VarHandle;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import org.jctools.queues.atomic.MpscUnboundedAtomicArrayQueue;
import org.jspecify.annotations.Nullable;

/**
 * Passes requests to one drive's store, on a thread of its own that does for the store what a poller does for a single
 * drive. The submitting thread never touches the drive, and the store never sees the request's memory, because each
 * {@link Transfer} has a copy. A request to a hung drive can therefore be {@link #abandon abandoned}, and its memory
 * reused, while the kernel still holds the transfer.
 *
 * <p>Any thread may call this class. Its monitor guards the transfers, and is never held during I/O.
 */
final class DriveQueue {
    private static final int MEMORY_BYTES = 16 << 20;
    private static final int MAX_TRANSFERS = 256;
    private static final int INBOX_CHUNK = 1024;
    private static final int NO_TIMEOUT = -1;

    private final Queue<VolumeIo> inbox = new MpscUnboundedAtomicArrayQueue<>(INBOX_CHUNK);
    private final Queue<VolumeIo> waiting = new ArrayDeque<>();
    private final List<Transfer> transfers = new ArrayList<>();
    private final Deque<Transfer> spare = new ArrayDeque<>();
    private final NativeMemory memory = new NativeMemory(MEMORY_BYTES);
    private final BufferPool pages = new BufferPool(0, MEMORY_BYTES);
    private final DiskQueue disk = new DiskQueue(() -> {});
    private final EventFd wakeUp = new EventFd();
    private final AtomicBoolean sleeping = new AtomicBoolean();
    private final AtomicInteger load = new AtomicInteger();
    private final Latencies latencies;
    private volatile boolean closed;

    DriveQueue(Latencies latencies) throws IOException {
        this.latencies = latencies;
    }

    void start(String name) {
        Detached.daemons(name).newThread(this::run).start();
    }

    /** The request's volume must be a {@link DriveVolume}. */
    void submit(VolumeIo request) {
        load.incrementAndGet();
        inbox.add(request);
        wake();
        if (closed) {
            abandon(any -> true);
        }
    }

    /** How many requests have not been answered. */
    int load() {
        return load.get();
    }

    /** For how long the store has had the oldest of its transfers, abandoned ones included. */
    synchronized long longestWaitNanos() {
        long now = System.nanoTime();
        return transfers.stream()
                .filter(transfer -> transfer.active)
                .mapToLong(transfer -> now - transfer.startedAt)
                .max()
                .orElse(0);
    }

    /** Whether the store may still carry out a request that was abandoned. */
    synchronized boolean hasAbandoned() {
        return transfers.stream().anyMatch(transfer -> transfer.active && transfer.request == null);
    }

    /** Fails the requests that pass the test, and never touches them again. A change may still take effect. */
    void abandon(Predicate<VolumeIo> unwanted) {
        List<VolumeIo> abandoned = new ArrayList<>();
        synchronized (this) {
            takeInbox();
            waiting.removeIf(request -> unwanted.test(request) && abandoned.add(request));
            for (Transfer transfer : transfers) {
                if (transfer.request != null && unwanted.test(transfer.request)) {
                    abandoned.add(transfer.request);
                    transfer.request = null;
                }
            }
        }
        wake();
        abandoned.forEach(request -> answer(request, VolumeIo.Status.UNAVAILABLE));
    }

    /** Abandons all requests. The thread ends, and frees the memory, once the store has finished with it. */
    void close() {
        closed = true;
        abandon(any -> true);
    }

    private void takeInbox() {
        for (VolumeIo request = inbox.poll(); request != null; request = inbox.poll()) {
            waiting.add(request);
        }
    }

    private void answer(VolumeIo request, VolumeIo.Status status) {
        load.decrementAndGet();
        request.complete(status);
    }

    private void wake() {
        // As in a poller, the fence makes sure that either the thread sees the work, or this call sees the flag.
        VarHandle.fullFence();
        if (sleeping.get() && sleeping.getAndSet(false)) {
            wakeUp.signal();
        }
    }

    private void run() {
        disk.bind();
        PollSet descriptors = new PollSet();
        int diskIndex = descriptors.add(disk.eventFd());
        int wakeIndex = descriptors.add(wakeUp.fd());
        while (!isFinished()) {
            if (turn() > 0) {
                continue;
            }
            sleeping.set(true);
            if (turn() == 0 && !isFinished()) {
                descriptors.await(NO_TIMEOUT);
                if (descriptors.isReady(diskIndex)) {
                    disk.clearEvent();
                }
                if (descriptors.isReady(wakeIndex)) {
                    wakeUp.clear();
                }
            }
            sleeping.set(false);
        }
        disk.close();
        wakeUp.close();
        memory.close();
    }

    private boolean isFinished() {
        if (!closed) {
            return false;
        }
        synchronized (this) {
            return spare.size() == transfers.size();
        }
    }

    private int turn() {
        int work = 0;
        for (Transfer next = startNext(); next != null; next = startNext()) {
            next.submit();
            work++;
        }
        return work + disk.poll();
    }

    private synchronized @Nullable Transfer startNext() {
        takeInbox();
        VolumeIo request = waiting.peek();
        if (request == null || closed || (spare.isEmpty() && transfers.size() == MAX_TRANSFERS)) {
            return null;
        }
        int start = pages.allocate(request.dataBytes());
        if (start == BufferPool.EXHAUSTED) {
            return null;
        }
        if (spare.isEmpty()) {
            spare.push(new Transfer());
            transfers.add(spare.element());
        }
        Transfer transfer = spare.pop();
        transfer.begin(waiting.remove(), start);
        return transfer;
    }

    /** A request as the store sees it. */
    private final class Transfer {
        final VolumeIo io = new VolumeIo(new BufferSlice(memory.bytes()), this::end);

        /** Null once the request has been abandoned. */
        @Nullable
        VolumeIo request;

        boolean active;
        long startedAt;

        void begin(VolumeIo original, int start) {
            request = original;
            active = true;
            startedAt = System.nanoTime();
            io.data().moveTo(start, original.dataBytes());
            io.prepareLike(original, ((DriveVolume) original.volume()).stored());
            if (io.op() != VolumeIo.Op.READ) {
                io.data().put(0, original.data(), 0, io.dataBytes());
            }
        }

        void submit() {
            io.volume().submit(io);
        }

        private void end() {
            VolumeIo original;
            VolumeIo.Status status = io.status();
            boolean threadHasWork;
            latencies.record(System.nanoTime() - startedAt);
            synchronized (DriveQueue.this) {
                original = request;
                if (original != null) {
                    original.takeFindingsOf(io);
                    if (io.op() == VolumeIo.Op.READ && status == VolumeIo.Status.OK) {
                        original.data().put(0, io.data(), 0, io.length());
                    }
                }
                request = null;
                active = false;
                pages.free(io.data().start(), io.data().length());
                spare.push(this);
                threadHasWork = closed || !waiting.isEmpty();
            }
            if (threadHasWork) {
                wake();
            }
            if (original != null) {
                answer(original, status);
            }
        }
    }
}
