package io.blocklane.client.internal;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The thread that drives a session for everyone else: it queues, retries and times commands. */
final class SessionDriver {
    private static final long SPIN_NANOS = TimeUnit.MICROSECONDS.toNanos(50);
    private static final long RETRY_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(20);
    private static final int PROMPT_RETRIES = 4;
    private static final int IDLE_MILLIS = 250;

    private final Session session;
    private final Duration timeout;
    private final Queue<Command> submitted = new ConcurrentLinkedQueue<>();
    private final Queue<ByteBuffer> forgotten = new ConcurrentLinkedQueue<>();
    private final Deque<Command> delayed = new ArrayDeque<>();
    /** In the order sent, so the first has the earliest deadline. */
    private final Set<Command> inFlight = new LinkedHashSet<>();

    private final Consumer<Command> onCompleted = this::completed;
    private final Thread thread = new Thread(this::run, "blocklane-mount");
    private volatile boolean sleeping;
    private volatile boolean closing;
    private volatile @Nullable IOException ended;
    private long lastProgress = System.nanoTime();

    SessionDriver(Session session, Duration timeout) {
        this.session = session;
        this.timeout = timeout;
    }

    void start() {
        thread.setDaemon(true);
        thread.start();
    }

    CompletableFuture<Command> submit(Command command) {
        if (closing && Thread.currentThread() != thread) {
            return CompletableFuture.failedFuture(new IOException("the mount is closed"));
        }
        submitted.add(command);
        IOException cause = ended;
        if (cause != null) {
            failAll(submitted, cause);
        } else if (sleeping) {
            session.wake();
        }
        return command.done;
    }

    void forget(ByteBuffer memory) {
        if (ended == null) {
            forgotten.add(memory);
            session.wake();
        }
    }

    void close() throws InterruptedIOException {
        closing = true;
        session.wake();
        try {
            if (Thread.currentThread() != thread) {
                thread.join();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("interrupted while closing the mount");
        }
    }

    private void run() {
        IOException cause = new IOException("the mount is closed");
        try {
            serve();
        } catch (IOException | RuntimeException e) {
            cause = new IOException("the connection to the target is lost: " + e.getMessage(), e);
        } finally {
            // First, so that no buffer goes back to its owner while the target can still write to it.
            session.close();
            ended = cause;
            failAll(new ArrayDeque<>(inFlight), cause);
            failAll(delayed, cause);
            failAll(submitted, cause);
        }
    }

    private static void failAll(Queue<Command> commands, IOException cause) {
        for (Command command = commands.poll(); command != null; command = commands.poll()) {
            command.done.completeExceptionally(cause);
        }
    }

    private void serve() throws IOException {
        long lastWork = System.nanoTime();
        long closeDeadline = Long.MAX_VALUE;
        while (!closing || !isIdle()) {
            long now = System.nanoTime();
            int work = send(delayed, now) + send(submitted, now) + session.poll(onCompleted);
            for (ByteBuffer memory = forgotten.poll(); memory != null; memory = forgotten.poll()) {
                session.forget(memory);
            }
            if (closing && closeDeadline == Long.MAX_VALUE) {
                closeDeadline = now + timeout.toNanos();
            } else if (closing && now - closeDeadline > 0) {
                return;
            }
            checkTimeout(now);
            if (work > 0) {
                lastWork = now;
            } else if (now - lastWork < SPIN_NANOS) {
                Thread.onSpinWait();
            } else {
                sleep(now);
            }
        }
        session.logOut();
    }

    private boolean isIdle() {
        return inFlight.isEmpty() && submitted.isEmpty() && delayed.isEmpty();
    }

    private int send(Queue<Command> queue, long now) throws IOException {
        int count = 0;
        Command command;
        while ((command = queue.peek()) != null
                && (command.retries <= PROMPT_RETRIES || now - command.notBefore >= 0)
                && session.trySubmit(command)) {
            queue.remove();
            if (command.retries == 0) {
                command.deadline = now + timeout.toNanos();
            }
            inFlight.add(command);
            if (command.localFailure != null) {
                completed(command);
            }
            lastProgress = now;
            count++;
        }
        return count;
    }

    private void completed(Command command) {
        inFlight.remove(command);
        if (command.localFailure == null && command.isRetryable() && System.nanoTime() - command.deadline < 0) {
            command.retries++;
            command.notBefore = System.nanoTime() + RETRY_PAUSE_NANOS;
            delayed.add(command);
        } else {
            command.complete();
        }
    }

    private void checkTimeout(long now) throws IOException {
        if (isIdle()) {
            lastProgress = now;
            return;
        }
        // With nothing in flight, what is queued waits for a credit that only the target can give.
        long deadline = inFlight.isEmpty()
                ? lastProgress + timeout.toNanos()
                : inFlight.iterator().next().deadline;
        if (now - deadline > RETRY_PAUSE_NANOS + TimeUnit.MILLISECONDS.toNanos(IDLE_MILLIS)) {
            throw new IOException("the target did not answer within " + timeout.toMillis() + " ms");
        }
    }

    private void sleep(long now) throws IOException {
        sleeping = true;
        if (send(submitted, now) == 0) {
            session.await(delayed.isEmpty() ? IDLE_MILLIS : 1);
        }
        sleeping = false;
    }
}
