package io.blocklane.client.internal.multipath;

import static java.util.Objects.requireNonNull;

import io.blocklane.client.internal.session.Command;
import io.blocklane.client.internal.session.EventWaiter;
import io.blocklane.client.internal.session.Login;
import io.blocklane.client.internal.session.Operation;
import io.blocklane.client.internal.session.Session;
import io.blocklane.client.internal.session.VolumeDescription;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One queue's session on one rail, with the commands that are assigned to it. Only the queue's thread uses a path.
 *
 * <p>A path is in one of these states:
 * <ul>
 *   <li>Recovering: it has no session and no commands, and a {@link PathRecovery} is running. {@link #poll} adopts the
 *       recovered session.
 *   <li>Stale key: it has a session, but the mount's reservation key has changed. The path takes no new commands, and
 *       once idle it hands the session to a recovery, which registers the key.
 *   <li>Standby: it is ready, but not known to serve the volume. It takes only probes and requests that name its rail.
 *       A path to a cluster node starts here, and returns here if the target advises another path.
 *   <li>Serving: it takes any command. The {@link Prober} promotes a standby path when a probe succeeds.
 * </ul>
 *
 * <p>A path dies, and returns to recovering, when its session fails, the target is silent for the rail timeout, a
 * command passes its deadline, or the prober gives up on it. The session is closed, and any fence is recorded in
 * {@link Fences}, before the commands return to the {@link Multipath} queue. A resent write therefore cannot race with
 * its first copy.
 */
final class Path {
    private static final int MAX_ASSIGNED = 256;

    final Rail rail;
    final Login login;

    /** True unless the path is known to serve the volume's blocks. */
    boolean standby;

    private final MountState mount;
    private final Multipath queue;
    private final Deque<QueuedCommand> unsent = new ArrayDeque<>();
    private final List<QueuedCommand> inFlight = new ArrayList<>();
    private final Consumer<Command> onAnswer = this::answered;
    private final ThroughputEstimator throughput = new ThroughputEstimator();
    private @Nullable Session session;
    private @Nullable PathRecovery recovery;
    private Registration.Key key = Registration.NONE;
    private long assignedWork;
    private boolean givenUp;
    private long lastProgress = System.nanoTime();

    Path(MountState mount, Multipath queue, Rail rail, Login login) {
        this.mount = mount;
        this.queue = queue;
        this.rail = rail;
        this.login = login;
    }

    /**
     * @param connected the logged-in session, or null if the rail is down
     */
    void start(@Nullable Session connected) {
        session = connected;
        standby = rail.node != VolumeDescription.NO_NODE;
        if (connected == null) {
            recover(null, false);
        }
    }

    private void recover(@Nullable Session working, boolean owesFence) {
        session = null;
        recovery =
                PathRecovery.start(mount, rail, login, new PathRecovery.Ready(working, key), owesFence, queue::wakeNow);
    }

    boolean isReady() {
        return session != null && key == mount.registration.key();
    }

    boolean isServing() {
        return isReady() && !standby;
    }

    /** Returns how long the path has had commands outstanding without any answer. */
    long silentNanos(long now) {
        return isIdle() ? 0 : now - lastProgress;
    }

    /** Makes the path close its session at the next tick, unless an answer arrives first. */
    void giveUp() {
        givenUp = true;
    }

    boolean hasRoom() {
        return unsent.size() + inFlight.size() < MAX_ASSIGNED;
    }

    boolean isIdle() {
        return unsent.isEmpty() && inFlight.isEmpty();
    }

    long idleNanos(long now) {
        return isIdle() ? now - lastProgress : 0;
    }

    double nanosToFinish(int moreBytes) {
        return throughput.nanosFor(assignedWork + ThroughputEstimator.workOf(moreBytes));
    }

    void assign(QueuedCommand command, long now) {
        if (isIdle()) {
            lastProgress = now;
        }

        assignedWork += ThroughputEstimator.workOf(command.data().length());
        unsent.add(command);
    }

    /** Sends and receives, or adopts a recovered session. Returns the work done, or 0 if none. */
    int poll(long now) {
        if (session == null) {
            return adoptRecovered(now);
        }
        if (isIdle() && key != mount.registration.key()) {
            recover(session, false);
            return 1;
        }
        try {
            return send(session) + session.poll(onAnswer);
        } catch (IOException e) {
            die(String.valueOf(e.getMessage()));
            return 1;
        } catch (RuntimeException | OutOfMemoryError e) {
            // For example, direct memory has run out. The requests then fail at their deadline, with this cause.
            die(e.toString());
            return 1;
        }
    }

    private int adoptRecovered(long now) {
        PathRecovery.Ready ready = requireNonNull(recovery).result();
        if (ready == null) {
            return 0;
        }
        session = ready.session();
        key = ready.key();
        standby = rail.node != VolumeDescription.NO_NODE;
        givenUp = false;
        recovery = null;
        lastProgress = now;
        return 1;
    }

    private int send(Session to) throws IOException {
        int count = 0;
        for (QueuedCommand command = unsent.peek(); command != null && to.trySubmit(command); command = unsent.peek()) {

            command.indexInFlight = inFlight.size();
            inFlight.add(unsent.remove());
            count++;
        }
        return count;
    }

    private void answered(Command answer) {
        QueuedCommand command = (QueuedCommand) answer;
        QueuedCommand last = inFlight.remove(inFlight.size() - 1);
        if (last != command) {
            last.indexInFlight = command.indexInFlight;
            inFlight.set(last.indexInFlight, last);
        }
        long now = System.nanoTime();
        throughput.record(command.data().length(), now - lastProgress);
        lastProgress = now;
        assignedWork -= ThroughputEstimator.workOf(command.data().length());
        rail.bytes.add(command.data().length());
        rail.answered();
        givenUp = false;
        queue.answered(this, command);
    }

    void watch(EventWaiter waiter) {
        try {
            if (session != null) {
                session.watch(waiter);
            }
        } catch (IOException e) {
            // The next poll will find the session broken. Closing it now would close descriptors that the waiter is
            // about to wait on.
            waiter.stayAwake();
        }
    }

    /** Discounts time in which the queue was not polled, so that it does not count as the target's silence. */
    void discountUnpolledTime(long nanos) {
        lastProgress += nanos;
    }

    /**
     * Closes the session if a timeout or a deadline has passed. Closing the session is the only way to take a command,
     * and its memory, back from the target.
     */
    void checkTimeouts(long now) {
        if (session == null) {
            return;
        }
        session.forgetRetiredMemory();
        Duration timeout = mount.settings.railTimeout();
        if (givenUp) {
            die("its node fell silent, and another has taken over");
        } else if (silentNanos(now) > timeout.toNanos()) {
            die("the target did not answer within " + timeout.toMillis() + " ms");
        } else if (Stream.concat(inFlight.stream(), unsent.stream())
                .anyMatch(command -> now - command.request().deadline > 0)) {
            die("the target did not answer before a request's deadline");
        }
    }

    private void die(String reason) {
        requireNonNull(session).close();
        rail.fault = reason;
        recover(null, inFlight.stream().anyMatch(command -> command.operation().repeat() != Operation.Repeat.ALWAYS));
        List<QueuedCommand> unanswered = List.copyOf(inFlight);
        List<QueuedCommand> neverSent = List.copyOf(unsent);
        inFlight.clear();
        unsent.clear();
        assignedWork = 0;
        unanswered.forEach(command -> queue.lost(command, reason));
        neverSent.forEach(queue::sendAgain);
    }

    /** Closes the session without a logout, even if commands are in flight. */
    void abort(String reason) {
        if (session != null) {
            die(reason);
        }
        close(false);
    }

    /**
     * @param unregister whether to remove this path's reservation key first
     */
    void close(boolean unregister) {
        if (recovery != null) {
            recovery.abandon(unregister);
        }
        if (session != null) {
            end(session, login, unregister && key.value != 0);
        }
    }

    static void end(Session session, Login login, boolean unregister) {
        try {
            if (unregister && login.hasOwnNexus()) {
                ReservationCommands.on(session).register(0);
            }
            session.logOut();
        } catch (IOException e) {
            // Ignored: the session was to be closed anyway.
        } finally {
            session.close();
        }
    }
}
