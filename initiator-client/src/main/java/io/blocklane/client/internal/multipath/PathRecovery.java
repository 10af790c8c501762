package io.blocklane.client.internal.multipath;

import static java.util.Objects.requireNonNull;

import io.blocklane.client.internal.session.Daemons;
import io.blocklane.client.internal.session.Login;
import io.blocklane.client.internal.session.Session;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * One attempt to make a {@link Path} usable again, retried with exponential backoff. Each recovery has its own thread,
 * because every step blocks:
 * <ol>
 *   <li>If the dead session left writes in flight, fence them through another rail to the same node.
 *   <li>Log in on the path's own rail, unless the path has handed over a working session. If the fence is still owed,
 *       this login settles it.
 *   <li>Register the mount's reservation key, if the path does not carry it yet.
 * </ol>
 *
 * <p>A login fences the old writes by replacing the dead session, which requires the same initiator port and target
 * port. Where that is not possible, the recovery also resets the volume.
 *
 * <p>The constructor records the fence in {@link Fences} on the queue's thread, before any command can be resent. That
 * thread later collects the session with {@link #result}. The recovery thread exits when it has delivered a session,
 * when the mount is closed, or when the recovery is abandoned and owes no fence.
 */
final class PathRecovery {
    private static final long FIRST_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(50);
    private static final long MAX_PAUSE_NANOS = TimeUnit.SECONDS.toNanos(1);

    /**
     * @param key the reservation key that is registered for the path
     */
    record Ready(@Nullable Session session, Registration.Key key) {}

    private final MountState mount;
    private final Rail rail;
    private final Login login;
    private final CompletableFuture<@Nullable Ready> result = new CompletableFuture<>();
    private final Fences.@Nullable Fence fence;
    private volatile boolean unregister;

    private PathRecovery(MountState mount, Rail rail, Login login, boolean owesFence) {
        this.mount = mount;
        this.rail = rail;
        this.login = login;
        fence = owesFence ? mount.fences.owe(rail) : null;
    }

    /** Whether the fence is still owed. The {@link Prober} also settles it, if another node becomes the leader. */
    private boolean owesFence() {
        return mount.fences.isOwed(fence);
    }

    static PathRecovery start(
            MountState mount, Rail rail, Login login, Ready from, boolean owesFence, Runnable onProgress) {
        PathRecovery recovery = new PathRecovery(mount, rail, login, owesFence);
        if (owesFence && mount.isClosed()) {
            // A queue has outlived its mount, and no recovery runs any more.
            mount.leaveFenceToNextMount();
        }
        Daemons.start("blocklane-path-recovery", () -> recovery.run(from, onProgress));
        return recovery;
    }

    @Nullable
    Ready result() {
        return result.getNow(null);
    }

    /** Gives up on the path. An owed fence is still carried out, because the mount's other queues wait for it. */
    void abandon(boolean takeKeyAway) {
        unregister = takeKeyAway;
        result.complete(null);
        Ready unwanted = result();
        if (unwanted != null) {
            discard(requireNonNull(unwanted.session()));
        }
    }

    private void discard(Session session) {
        Path.end(session, login, unregister && mount.registration.key() != Registration.NONE);
    }

    private void run(Ready from, Runnable onProgress) {
        Session session = from.session();
        for (long pause = FIRST_PAUSE_NANOS;
                !mount.isClosed() && (owesFence() || !result.isDone());
                pause = Math.min(2 * pause, MAX_PAUSE_NANOS)) {
            if (owesFence() && fenceThroughAnotherRail(pause > FIRST_PAUSE_NANOS)) {
                settle(onProgress);
            }
            try {
                session = session == null ? mount.connect(rail, login) : session;
                if (owesFence()) {
                    resetUnless(login.hasOwnNexus(), session);
                    settle(onProgress);
                }
                Registration.Key key = from.key() == mount.registration.key()
                        ? from.key()
                        : mount.registration.extendTo(session, from.key());
                if (result.complete(new Ready(session, key))) {
                    onProgress.run();
                    return;
                }
            } catch (IOException | RuntimeException | Error e) {
                rail.fault = String.valueOf(e.getMessage());
                if (session != null) {
                    session.close();
                    session = null;
                }
                LockSupport.parkNanos(pause);
            }
        }
        if (session != null) {
            discard(session);
        }
    }

    private void settle(Runnable onProgress) {
        mount.fences.settle(fence);
        onProgress.run();
    }

    /**
     * Fences the dead session through another rail to the same node, and returns whether that succeeded. Rails that are
     * up come first, and among them those that reach the same target port. A login there replaces the dead session and
     * disturbs no other host, whereas a reset aborts every host's commands.
     */
    private boolean fenceThroughAnotherRail(boolean evenIfDown) {
        List<Rail> others = mount.rails.stream()
                .filter(other -> other != rail && other.node == rail.node && (evenIfDown || other.isUp()))
                .map(other -> Map.entry(other, (other.isUp() ? 0 : 2) + (other.reachesPortOf(rail) ? 0 : 1)))
                .sorted(Map.Entry.comparingByValue())
                .map(Map.Entry::getKey)
                .toList();
        for (Rail other : others) {
            Session session = null;
            try {
                session = mount.connect(other, login.through(other.uri));
                resetUnless(login.hasOwnNexus() && other.reachesPortOf(rail), session);
                session.logOut();
                return true;
            } catch (IOException | RuntimeException | Error e) {
                // Try the next rail. The caller tries the path's own rail last.
            } finally {
                if (session != null) {
                    session.close();
                }
            }
        }
        return false;
    }

    private static void resetUnless(boolean replaced, Session session) throws IOException {
        if (replaced) {
            session.awaitReplacement();
        } else {
            session.resetVolume();
        }
    }
}
