package io.blocklane.internal.target.scsi;

import io.blocklane.internal.target.volume.Volume;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** A volume as a SCSI disk. There is one for each volume, whatever the paths to it. */
final class LogicalUnit {
    private final Volume volume;
    private final String wwid;
    private final Set<LunPath> paths = ConcurrentHashMap.newKeySet();

    LogicalUnit(Volume volume, String wwid) {
        this.volume = volume;
        this.wwid = wwid;
    }

    Volume volume() {
        return volume;
    }

    String wwid() {
        return wwid;
    }

    long blocks() {
        return volume.spec().size() / volume.spec().blockSize();
    }

    Set<LunPath> paths() {
        return paths;
    }
}
