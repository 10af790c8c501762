package io.blocklane.internal.server.pool.io;

import io.blocklane.internal.server.pool.drive.DriveVolume;
import io.blocklane.internal.server.volume.DriveChoice;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Where a volume's requests go at one moment. */
public sealed interface Route {
    VolumeSpec spec();

    /** A server with one drive passes requests straight to its store. */
    record Direct(Volume stored) implements Route {
        @Override
        public VolumeSpec spec() {
            return stored.spec();
        }
    }

    /** The volume was deleted or rolled back. */
    record Gone(VolumeSpec spec) implements Route {}

    /** @param volume null if the drive is offline */
    record Copy(String drive, @Nullable DriveVolume volume) {
        boolean isReady() {
            return volume != null && volume.isReady();
        }
    }

    /**
     * @param copies the current copies, and then the one that is joining them, if any. That one gets every change, but
     *     serves no read
     * @param current how many of the copies are current
     * @param differs whether a scrub has found the current copies different. Only the lead serves reads then
     * @param settled whether the current copies are known to be equal, apart from the changes in flight
     * @param takesChanges false while the records on the drives may name other current copies than these
     */
    record Copies(
            long set,
            VolumeSpec spec,
            boolean snapshot,
            List<Copy> copies,
            int current,
            boolean differs,
            boolean settled,
            boolean takesChanges,
            Mirrors mirrors)
            implements Route {
        /** Two current copies, and a third while one of them moves. */
        static final int MAX = DriveChoice.MAX_COPIES + 1;

        /** The index of the first current copy that is ready, or -1. */
        int lead() {
            for (int i = 0; i < current; i++) {
                if (copies.get(i).isReady()) {
                    return i;
                }
            }
            return -1;
        }
    }
}
