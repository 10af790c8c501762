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
 * Makes a path usable, on a thread of its own, since every step blocks: it fences the writes that the dead session left
 * in flight, logs in again, and registers the mount's reservation key.
 */
final class PathRecovery {
    private static final long FIRST_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(50);
    private static final long MAX_PAUSE_NANOS = TimeUnit.SECONDS.toNanos(1);

    /** @param key the one that the path's nexus carries */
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

    /** Another node's taking the lead settles it too. */
    private boolean owesFence() {
        return mount.fences.isOwed(fence);
    }

    static PathRecovery start(
            MountState mount, Rail rail, Login login, Ready from, boolean owesFence, Runnable onProgress) {

        PathRecovery recovery = new PathRecovery(mount, rail, login, owesFence);
        Daemons.start("blocklane-repair", () -> recovery.run(from, onProgress));
        return recovery;
    }

    @Nullable
    Ready result() {
        return result.getNow(null);
    }

    /** A fence that is owed is still made, for the sake of the mount's other queues. */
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

    /** Logging in as the dead session replaces it, and disturbs nobody. A reset aborts every host's commands. */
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
                // On to the next rail, and last of all to our own.
            } finally {
                if (session != null) {
                    session.close();
                }
            }
        }
        return false;
    }

    private static void resetUnless(boolean replaced, Session session) throws IOException {
        if (!replaced) {
            session.resetVolume();
        }
    }
}
