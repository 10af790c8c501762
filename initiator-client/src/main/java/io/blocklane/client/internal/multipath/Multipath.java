package io.blocklane.client.internal.multipath;

import io.blocklane.client.DeadlineException;
import io.blocklane.client.ScsiException;
import io.blocklane.client.UnknownOutcomeException;
import io.blocklane.client.internal.session.Daemons;
import io.blocklane.client.internal.session.EventWaiter;
import io.blocklane.client.internal.session.Login;
import io.blocklane.client.internal.session.Operation;
import io.blocklane.client.internal.session.Outcome;
import io.blocklane.client.internal.session.RefusedException;
import io.blocklane.client.internal.session.Session;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A request queue that balances I/O over one {@link Path} for each {@link Rail}, and fails over between them.
 *
 * <p>A submitted {@link Request} waits in order, and is split into commands as paths have room. Each command goes to
 * the serving path that is expected to finish it first. Commands that must be resent go before new ones. A request
 * completes when none of its commands is outstanding.
 *
 * <p>Failover has these steps:
 * <ol>
 *   <li>A {@link Path} closes its session after an error or a timeout, and starts a {@link PathRecovery}.
 *   <li>The path's commands return to this queue to be resent. A command that was in flight and must not be repeated
 *       fails with {@link UnknownOutcomeException} instead.
 *   <li>If a command in flight could change the volume, the mount owes a fence. No queue assigns commands until
 *       {@link Fences} has none left, so that an old write cannot overwrite a newer one.
 *   <li>If the remaining paths are on standby, the {@link Prober} polls them until one answers as the leader.
 *   <li>Commands resume on the serving paths. A request that is still waiting at its deadline fails with
 *       {@link DeadlineException}.
 * </ol>
 *
 * <p>One thread drives the queue by calling {@link #poll} and {@link #pause}, and completions run on that thread. Other
 * threads may call only {@link #wake} and {@link #wakeNow}.
 */
public final class Multipath {
    static final int MAX_RAILS = 16;

    /**
     * The fragment size: small enough to spread one request evenly over the paths, and large enough to amortize the
     * cost of a command.
     */
    static final int FRAGMENT_BYTES = 256 * 1024;

    /** If the caller allows less time than this, the thread does not sleep, because a nap would take too long. */
    private static final long MIN_WAIT_TO_NAP_NANOS = TimeUnit.MICROSECONDS.toNanos(100);

    private static final long SHORT_NAP_NANOS = TimeUnit.MICROSECONDS.toNanos(20);
    private static final long TICK_NANOS = TimeUnit.MILLISECONDS.toNanos(20);
    private static final long IDLE_TICK_NANOS = TimeUnit.SECONDS.toNanos(1);

    /** A path that has been idle this long gets the next command, so that a slow path is measured again. */
    private static final long REMEASURE_NANOS = TimeUnit.SECONDS.toNanos(1);

    private static final int PROMPT_RETRIES = 4;

    private final MountState mount;
    private final List<Path> paths = new ArrayList<>();
    private final EventWaiter waiter;
    private final Prober prober;
    private final Spinner spinner = new Spinner();
    private final @Nullable String lane;
    private final int typeOfService;
    private final Deque<Request> waiting = new ArrayDeque<>();
    private final Deque<QueuedCommand> toResend = new ArrayDeque<>();
    private final Deque<Request> ended = new ArrayDeque<>();
    private volatile boolean sleeping;
    private int requests;
    private long lastTick = System.nanoTime();
    private long lastPoll = lastTick;

    /**
     * Logs in on the mount's rails. At least one must be up, and the others join when they become reachable. A rail
     * that permanently refuses the login, or leads to another volume, makes the constructor fail.
     */
    public Multipath(MountState mount, @Nullable String lane) throws IOException {
        this.mount = mount;
        this.lane = lane;
        typeOfService = lane == null ? 0 : mount.typeOfService(lane);
        prober = new Prober(mount, this, paths);
        mount.rails.forEach(this::addPath);
        boolean someRailIsUp = mount.rails.stream().anyMatch(Rail::isUp);
        List<CompletableFuture<Session>> logins =
                paths.stream().map(path -> connect(path, someRailIsUp)).toList();
        try {
            requireUsable(logins);
            waiter = EventWaiter.open(
                    mount.rails.stream().anyMatch(rail -> !rail.uri.isRdma()),
                    mount.rails.stream().anyMatch(rail -> rail.uri.isRdma()));
        } catch (IOException | RuntimeException e) {
            logins.stream()
                    .filter(login -> !login.isCompletedExceptionally())
                    .forEach(login -> login.join().close());
            throw e;
        }
        for (int i = 0; i < paths.size(); i++) {
            paths.get(i)
                    .start(
                            logins.get(i).isCompletedExceptionally()
                                    ? null
                                    : logins.get(i).join());
        }
    }

    private void addPath(Rail rail) {
        paths.add(new Path(mount, this, rail, Login.fresh(rail.uri, mount.settings, lane, typeOfService)));
    }

    private CompletableFuture<Session> connect(Path path, boolean skipDownRails) {
        // Logging in on a rail that is known to be down would only delay the new queue.
        if (skipDownRails && !path.rail.isUp()) {
            return CompletableFuture.failedFuture(new RailDownException(path.rail));
        }
        CompletableFuture<Session> login = new CompletableFuture<>();
        Daemons.start("blocklane-login", () -> {
            try {
                login.complete(mount.connect(path.rail, path.login));
            } catch (IOException | RuntimeException | Error e) {
                login.completeExceptionally(e);
            }
        });
        return login;
    }

    private static void requireUsable(List<CompletableFuture<Session>> logins) throws IOException {
        List<Throwable> failures = logins.stream()
                .flatMap(login -> login.handle((session, failure) -> Stream.ofNullable(failure))
                        .join())
                .toList();
        for (Throwable failure : failures) {
            if (!(failure instanceof IOException cause)) {
                throw new IOException("cannot log in: " + failure, failure);
            } else if (logins.size() == 1
                    || (cause instanceof RefusedException refusal && !refusal.isTemporary())
                    || cause instanceof ScsiException) {
                throw cause;
            }
        }
        if (failures.size() == logins.size()) {
            throw new IOException("no rail is up: "
                    + failures.stream().map(Throwable::getMessage).collect(Collectors.joining("; ")));
        }
    }

    /** Queues a request. The next {@link #poll} starts to send it, and may also complete it. */
    public void submit(Request request) {
        requests++;
        (request.hasMore() ? waiting : ended).add(request);
    }

    public boolean isIdle() {
        return requests == 0;
    }

    /** Sends commands, receives answers, and completes finished requests. Returns the work done, or 0 if none. */
    public int poll() {
        long now = System.nanoTime();
        long away = now - lastPoll - IDLE_TICK_NANOS;
        lastPoll = now;
        for (int i = 0; away > 0 && i < paths.size(); i++) {
            paths.get(i).discountUnpolledTime(away);
        }
        int work = assign(now);
        for (int i = 0; i < paths.size(); i++) {
            work += paths.get(i).poll(now);
        }
        if (now - lastTick >= TICK_NANOS) {
            lastTick = now;
            tick(now);
        }
        for (Request request = ended.poll(); request != null; request = ended.poll()) {
            requests--;
            work++;
            request.end();
        }
        if (work > 0) {
            spinner.noteWork(now);
        }
        return work;
    }

    private int assign(long now) {
        int count = 0;
        while (!mount.fences.areAnyOwed() && (assignRetry(now) || assignNew(now))) {
            count++;
        }
        return count;
    }

    private boolean assignRetry(long now) {
        QueuedCommand command = toResend.peek();
        Path path = command == null || now - command.notBefore < 0
                ? null
                : choose(command.request(), command.data().length(), now);
        if (path != null) {
            path.assign(toResend.remove(), now);
        }
        return path != null;
    }

    private boolean assignNew(long now) {
        Request request = waiting.peek();
        if (request == null) {
            return false;
        }
        if (request.failure == null) {
            int fragmentBytes = paths.size() == 1 ? Integer.MAX_VALUE : FRAGMENT_BYTES;
            Path path = choose(request, Math.min(request.remainingBytes(), fragmentBytes), now);
            if (path == null) {
                return false;
            }
            QueuedCommand command = request.next(fragmentBytes);
            command.request = request;
            request.commandsOut++;
            path.assign(command, now);
        }
        if (request.failure != null || !request.hasMore()) {
            endIfDone(waiting.remove());
        }
        return true;
    }

    /**
     * Returns the path that would finish the command first. Returns null if no path is usable, or if the best path is
     * full: the command then waits for that path instead of taking a slower one.
     */
    private @Nullable Path choose(Request request, int bytes, long now) {
        Path best = null;
        for (int i = 0; i < paths.size(); i++) {
            Path path = paths.get(i);
            if (request.rail == Request.ANY_RAIL ? path.isServing() : request.rail == i && path.isReady()) {
                if (path.idleNanos(now) > REMEASURE_NANOS) {
                    return path;
                }
                if (best == null || path.nanosToFinish(bytes) < best.nanosToFinish(bytes)) {
                    best = path;
                }
            }
        }
        return best != null && best.hasRoom() ? best : null;
    }

    void answered(Path path, QueuedCommand command) {
        Outcome outcome = command.outcome();
        if (outcome.notice() == Outcome.Notice.LEADER_CHANGED) {
            prober.askForNodes(path);
        }
        if (outcome.notice() == Outcome.Notice.SIZE_CHANGED) {
            QueuedCommand query = new QueuedCommand(Operation.READ_SIZE);
            submit(Request.of(query).withDeadline(mount.settings.railTimeout(), failure -> {
                if (failure == null) {
                    mount.resize(query.outcome());
                }
            }));
        }
        boolean standby = outcome.advice() == Outcome.Advice.TRY_ANOTHER_PATH;
        path.standby |= standby;
        boolean retry = outcome.advice() == Outcome.Advice.RETRY;
        if (command.probe && retry && command.retries < PROMPT_RETRIES) {
            // A new leader first reports its unit attentions, one to a command, while every request waits.
            command.retries++;
            path.assign(command, System.nanoTime());
        } else if (!command.probe && (standby || retry)) {
            command.retries++;
            sendAgain(command);
        } else {
            settle(command, outcome.failure());
        }
    }

    /** Handles a command that was in flight when its path died. */
    void lost(QueuedCommand command, String reason) {
        if (command.operation().repeat() == Operation.Repeat.NEVER) {
            settle(command, new UnknownOutcomeException("the connection was lost (" + reason + ")"));
        } else {
            sendAgain(command);
        }
    }

    void sendAgain(QueuedCommand command) {
        if (command.probe) {
            settle(command, new IOException("its path is down"));
            return;
        }
        command.notBefore = System.nanoTime() + (command.retries > PROMPT_RETRIES ? TICK_NANOS : 0);
        toResend.add(command);
    }

    private void settle(QueuedCommand command, @Nullable IOException failure) {
        Request request = command.request();
        request.fail(failure);
        request.commandsOut--;
        // A request with commands left to issue is at the head of the queue, and completes when it leaves there.
        if (waiting.peek() != request) {
            endIfDone(request);
        }
    }

    private void endIfDone(Request request) {
        if (request.commandsOut == 0) {
            ended.add(request);
        }
    }

    private void tick(long now) {
        while (paths.size() < mount.rails.size()) {
            addPath(mount.rails.get(paths.size()));
            paths.get(paths.size() - 1).start(null);
        }
        paths.forEach(path -> path.checkTimeouts(now));
        prober.tick(now, !waiting.isEmpty() || !toResend.isEmpty());
        for (int count = toResend.size(); count > 0; count--) {
            QueuedCommand command = toResend.remove();
            if (expire(command.request(), now)) {
                settle(command, null);
            } else {
                toResend.add(command);
            }
        }
        for (int count = waiting.size(); count > 0; count--) {
            Request request = waiting.remove();
            if (expire(request, now)) {
                endIfDone(request);
            } else {
                waiting.add(request);
            }
        }
    }

    /**
     * Assigns a command directly to a path. A probe bypasses the waiting requests and the fences, because they may be
     * waiting for its result.
     */
    void probe(Path path, QueuedCommand command, long now, Runnable onSuccess) {
        command.probe = true;
        Request request = Request.of(command)
                .withDeadline(mount.settings.railTimeout().multipliedBy(2), failure -> {
                    if (failure == null) {
                        onSuccess.run();
                    }
                });
        request.rail = paths.indexOf(path);
        request.next(0).request = request;
        request.commandsOut++;
        requests++;
        path.assign(command, now);
    }

    /** Fails the request if its deadline has passed or the rail it needs is down. Returns whether it has failed. */
    private boolean expire(Request request, long now) {
        if (request.failure == null && now - request.deadline > 0) {
            request.fail(new DeadlineException("the request did not end within "
                    + request.patience().toMillis() + " ms"
                    + mount.rails.stream()
                            .filter(rail -> !rail.isUp())
                            .map(rail -> "; " + rail.uri + " is down: " + rail.fault)
                            .collect(Collectors.joining())
                    + (paths.stream().anyMatch(Path::isReady) && paths.stream().noneMatch(Path::isServing)
                            ? "; the target is NOT READY on every path that is up"
                            : "")));
        } else if (request.rail != Request.ANY_RAIL
                && !mount.rails.get(request.rail).isUp()) {
            request.fail(new RailDownException(mount.rails.get(request.rail)));
        }
        return request.failure != null;
    }

    /**
     * Waits after a {@link #poll} that found no work. The thread spins at first, and then sleeps until there may be
     * work.
     *
     * @param hasNews whether the caller has new work. It is checked after {@link #wake} has become effective, so that
     *     no wake-up is lost
     */
    public void pause(long maxNanos, BooleanSupplier hasNews) throws IOException {
        pause(maxNanos, hasNews, false);
    }

    /**
     * As {@link #pause}, for a thread that would rather spend its core than wait for a wake-up. See {@link Spinner}.
     */
    public void pauseEagerly(long maxNanos) throws IOException {
        pause(maxNanos, () -> false, true);
    }

    private void pause(long maxNanos, BooleanSupplier hasNews, boolean eager) throws IOException {
        int millis = (int) TimeUnit.NANOSECONDS.toMillis(Math.min(maxNanos, isIdle() ? IDLE_TICK_NANOS : TICK_NANOS));
        if (maxNanos < MIN_WAIT_TO_NAP_NANOS || spinner.spin(eager && millis > 0 && !isIdle())) {
            return;
        }
        if (millis == 0) {
            LockSupport.parkNanos(SHORT_NAP_NANOS);
        } else {
            sleeping = true;
            if (!hasNews.getAsBoolean()) {
                for (int i = 0; i < paths.size(); i++) {
                    paths.get(i).watch(waiter);
                }
                waiter.sleep(millis);
            }
            sleeping = false;
        }
    }

    void wake() {
        if (sleeping) {
            waiter.wake();
        }
    }

    void wakeNow() {
        waiter.wake();
    }

    /**
     * Replaces {@link #close} when the driving thread cannot continue. Afterwards the target can access no request's
     * memory, and the writes that were in flight are being fenced. The caller must complete the requests.
     */
    void abort(String reason) {
        for (Path path : paths) {
            try {
                path.abort(reason);
            } catch (RuntimeException | Error e) {
                // Continue, because the other sessions must still be closed.
                path.rail.fault = e.toString();
            }
        }
        try {
            waiter.close();
        } catch (IOException e) {
            // Ignored: the requests are about to fail with the original cause.
        }
    }

    /**
     * Closes all paths. The queue must be idle.
     *
     * @param unregister whether to remove the reservation keys that the paths have registered
     */
    public void close(boolean unregister) throws IOException {
        paths.forEach(path -> path.close(unregister));
        waiter.close();
    }
}
