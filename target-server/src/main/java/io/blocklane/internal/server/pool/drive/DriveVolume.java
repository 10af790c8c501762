package io.blocklane.internal.server.pool.drive;

import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeSpec;

/**
 * One drive's copy of a volume or a snapshot. Its requests go through the drive's queue, in no particular order, and
 * fail once the drive is lost.
 */
public record DriveVolume(OpenDrive drive, Volume stored) implements Volume {
    @Override
    public VolumeSpec spec() {
        return stored.spec();
    }

    @Override
    public boolean isReady() {
        return !drive.isLost() && stored.isReady();
    }

    @Override
    public boolean tryRead(VolumeIo read) {
        return stored.tryRead(read);
    }

    @Override
    public void submit(VolumeIo io) {
        drive.submit(io);
    }
}
