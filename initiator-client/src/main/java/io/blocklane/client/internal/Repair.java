package io.blocklane.client.internal;

import static java.util.Objects.requireNonNull;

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
final class Repair {
    private static final long FIRST_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(50);
    private static final long MAX_PAUSE_NANOS = TimeUnit.SECONDS.toNanos(1);

    /** @param key the one that the path's nexus carries */
    record Ready(@Nullable Session session, Registration.Key key) {}

    private final Disk disk;
    private final Rail rail;
    private final Login login;
    private final CompletableFuture<@Nullable Ready> result = new CompletableFuture<>();
    private final Fences.@Nullable Fence fence;
    private volatile boolean unregister;

    private Repair(Disk disk, Rail rail, Login login, boolean owesFence) {
        this.disk = disk;
        this.rail = rail;
        this.login = login;
        fence = owesFence ? disk.fences.owe(rail) : null;
    }

    /** Another node's taking the lead settles it too. */
    private boolean owesFence() {
        return disk.fences.isOwed(fence);
    }

    static Repair start(Disk disk, Rail rail, Login login, Ready from, boolean owesFence, Runnable onProgress) {

        Repair repair = new Repair(disk, rail, login, owesFence);
        Daemons.start("blocklane-repair", () -> repair.run(from, onProgress));
        return repair;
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
        Path.end(session, login, unregister && disk.registration.key() != Registration.NONE);
    }

    private void run(Ready from, Runnable onProgress) {
        Session session = from.session();
        for (long pause = FIRST_PAUSE_NANOS;
                !disk.isClosed() && (owesFence() || !result.isDone());
                pause = Math.min(2 * pause, MAX_PAUSE_NANOS)) {
            if (owesFence() && fenceThroughAnotherRail(pause > FIRST_PAUSE_NANOS)) {
                settle(onProgress);
            }
            try {
                session = session == null ? disk.connect(rail, login) : session;
                if (owesFence()) {
                    resetUnless(login.hasOwnNexus(), session, login);
                    settle(onProgress);
                }
                Registration.Key key = from.key() == disk.registration.key()
                        ? from.key()
                        : disk.registration.extendTo(new Dialogue(session, login), from.key());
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
        disk.fences.settle(fence);
        onProgress.run();
    }

    /** Logging in as the dead session replaces it, and disturbs nobody. A reset aborts every host's commands. */
    private boolean fenceThroughAnotherRail(boolean evenIfDown) {
        List<Rail> others = disk.rails.stream()
                .filter(other -> other != rail && other.node == rail.node && (evenIfDown || other.isUp()))
                .map(other -> Map.entry(other, (other.isUp() ? 0 : 2) + (other.reachesPortOf(rail) ? 0 : 1)))
                .sorted(Map.Entry.comparingByValue())
                .map(Map.Entry::getKey)
                .toList();
        for (Rail other : others) {
            Session session = null;
            try {
                session = disk.connect(other, login.through(other.uri));
                resetUnless(login.hasOwnNexus() && other.reachesPortOf(rail), session, login.through(other.uri));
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

    private static void resetUnless(boolean replaced, Session session, Login login) throws IOException {
        if (!replaced) {
            session.resetLogicalUnit(login.uri().lun(), login.settings().railTimeout());
        }
    }
}
