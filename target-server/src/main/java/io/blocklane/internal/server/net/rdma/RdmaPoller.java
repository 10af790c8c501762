package io.blocklane.internal.server.net.rdma;

import io.blocklane.internal.os.DiskQueue;
import io.blocklane.internal.os.EventFd;
import io.blocklane.internal.os.PollSet;
import io.blocklane.internal.server.export.LaneScheduler;
import io.blocklane.internal.server.net.SpinBudget;
import java.io.IOException;
import java.lang.invoke.VarHandle;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.slf4j.LoggerFactory;

/**
 * A poller thread, which serves a set of RDMA connections. It busy-polls while there is work and for its {@link SpinBudget}
 * afterwards. Then it sleeps on the connections' completion channels.
 *
 * <p>Only this thread touches the list of connections. Other threads pass it work through {@link #execute}.
 */
final class RdmaPoller {
    private static final int TICK_MILLIS = 1000;
    private static final long TICK_NANOS = TimeUnit.MILLISECONDS.toNanos(TICK_MILLIS);

    /** The pause keeps a failure that repeats from flooding the log. */
    private static final long PAUSE_AFTER_FAILURE_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    private final Queue<Runnable> mailbox = new ConcurrentLinkedQueue<>();
    private final List<RdmaConnection> connections = new ArrayList<>();
    private final List<RdmaConnection> armed = new ArrayList<>();
    private final AtomicBoolean sleeping = new AtomicBoolean();
    private final PollSet descriptors = new PollSet();
    private final EventFd wakeUp = new EventFd();
    private final Queue<Runnable> nextTurn = new ArrayDeque<>();

    /** Every turn polls the queue, so it need not ask for that. */
    private final DiskQueue disk = new DiskQueue(() -> {});

    private final LaneScheduler laneScheduler = new LaneScheduler(nextTurn::add);
    private final SpinBudget budget;
    private final Thread thread;
    private volatile boolean stopping;

    RdmaPoller(String name, Duration spin) throws IOException {
        budget = new SpinBudget(spin);
        thread = new Thread(this::run, name);
    }

    LaneScheduler laneScheduler() {
        return laneScheduler;
    }

    boolean isCurrentThread() {
        return Thread.currentThread() == thread;
    }

    void start() {

        thread.start();
    }

    void execute(Runnable action) {
        mailbox.add(action);
        wake();
    }

    void wake() {
        // The fence orders the caller's enqueue before the read of the flag. The poller thread sets the flag before its
        // last check for work, so one of the two threads always sees the other's write.
        VarHandle.fullFence();
        if (sleeping.get() && sleeping.getAndSet(false)) {
            wakeUp.signal();
        }
    }

    void add(RdmaConnection connection) {
        execute(() -> connections.add(connection));
    }

    void remove(RdmaConnection connection) {
        execute(() -> connections.remove(connection));
    }

    void stop() throws InterruptedException {
        stopping = true;
        wakeUp.signal();
        thread.join();
        wakeUp.close();
        disk.close();
    }

    /**
     * A connection catches the failures of its own turn. Any other failure may have left some connection half way
     * through a step, so all connections are closed and their hosts log in again. The thread keeps running, because no
     * other thread can drain and release its connections.
     */
    private void run() {
        disk.bind();
        while (!stopping) {
            try {
                serve();
            } catch (RuntimeException | Error e) {
                LoggerFactory.getLogger(RdmaPoller.class)
                        .error("An RDMA poller hit a bug, and ends its connections", e);
                connections.forEach(connection -> connection.execute(() -> connection.close(e.toString(), false)));
                LockSupport.parkNanos(PAUSE_AFTER_FAILURE_NANOS);
            }
        }
    }

    @SuppressWarnings("ThreadPriorityCheck") // only speed depends on it
    private void serve() {
        long lastTick = System.nanoTime();
        while (!stopping) {
            long start = System.nanoTime();
            int work = turn();
            long now = System.nanoTime();
            if (now - lastTick >= TICK_NANOS) {
                lastTick = now;
                for (int i = 0; i < connections.size(); i++) {
                    connections.get(i).tick(now);
                }
            }
            if (work > 0) {
                budget.work(start);
            } else if (budget.shouldSpin(now)) {
                // The thread that this poller is waiting for may need this core.
                Thread.yield();
            } else {
                sleep();
                budget.work(System.nanoTime());
            }
        }
    }

    private int turn() {
        int work = 0;
        for (Runnable action = mailbox.poll(); action != null; action = mailbox.poll()) {
            action.run();
            work++;
        }
        for (int i = 0; i < connections.size(); i++) {
            work += connections.get(i).pollOnce();
        }
        work += disk.poll();
        for (Runnable action = nextTurn.poll(); action != null; action = nextTurn.poll()) {
            mailbox.add(action);
            work++;
        }
        return work;
    }

    private void sleep() {
        descriptors.clear();
        armed.clear();
        for (int i = 0; i < connections.size(); i++) {
            RdmaConnection connection = connections.get(i);
            if (connection.arm()) {
                descriptors.add(connection.eventFd());
                armed.add(connection);
            }
        }
        int diskIndex = descriptors.add(disk.eventFd());
        int wakeIndex = descriptors.add(wakeUp.fd());
        sleeping.set(true);
        // Poll once more, because a completion that arrived before the queues were armed raises no event. A turn that
        // closes a connection counts as work.
        if (turn() == 0) {
            descriptors.await(connections.isEmpty() ? -1 : TICK_MILLIS);
            for (int i = 0; i < armed.size(); i++) {
                if (descriptors.isReady(i)) {
                    armed.get(i).consumeEvent();
                }
            }
            if (descriptors.isReady(diskIndex)) {
                disk.clearEvent();
            }
            if (descriptors.isReady(wakeIndex)) {
                wakeUp.clear();
            }
        }
        sleeping.set(false);
    }
}
