package io.blocklane.internal.server.pool.io;

import io.blocklane.internal.server.pool.drive.DriveVolume;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeSpec;

/** A volume or a snapshot as the rest of the server sees it. The instance stays the same when its drives change. */
public final class PooledVolume implements Volume {
    final RangeLocks locks = new RangeLocks();
    final ChangesInFlight changes = new ChangesInFlight();

    private final Router router;
    private volatile Route route;

    PooledVolume(Router router, Route route) {
        this.router = router;
        this.route = route;
    }

    public Route route() {
        return route;
    }

    void reroute(Route next) {
        route = next;
    }

    @Override
    public VolumeSpec spec() {
        return route.spec();
    }

    @Override
    public boolean isReady() {
        Route now = route;
        return now instanceof Route.Direct direct
                ? direct.stored().isReady()
                : now instanceof Route.Copies copies && copies.lead() >= 0;
    }

    @Override
    public boolean tryRead(VolumeIo read) {
        Route now = route;
        if (now instanceof Route.Direct direct) {
            return direct.stored().tryRead(read);
        }
        return now instanceof Route.Copies copies && copies.settled() && readFromMemory(copies, read);
    }

    private boolean readFromMemory(Route.Copies copies, VolumeIo read) {
        int lead = copies.lead();
        if (lead < 0 || changes.mayOverlap(read)) {
            return false;
        }
        for (int i = lead; i < (copies.differs() ? lead + 1 : copies.current()); i++) {
            DriveVolume copy = copies.copies().get(i).volume();
            if (copy != null && copy.tryRead(read)) {
                return !changes.mayOverlap(read);
            }
        }
        return false;
    }

    @Override
    public void submit(VolumeIo io) {
        if (!(route instanceof Route.Direct && router.trySubmitDirectly(this, io))) {
            RoutedIo.submit(this, io);
        }
    }

    /** Asks for a lock on the whole volume, which pauses its changes. Reads go on. */
    public VolumeLock pause() {
        VolumeLock lock = new VolumeLock(locks);
        lock.coverWholeVolume();
        locks.acquire(lock);
        return lock;
    }

    public VolumeLock lock(long offset, int length) {
        VolumeLock lock = new VolumeLock(locks);
        lock.cover(offset, length);
        locks.acquire(lock);
        return lock;
    }
}
