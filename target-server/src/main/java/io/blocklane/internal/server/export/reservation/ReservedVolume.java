package io.blocklane.internal.server.export.reservation;

import io.blocklane.internal.server.volume.Volume;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** What a {@link ReservationStore} needs of a volume, and of the hosts that use it on this node. */
public interface ReservedVolume {
    String wwid();

    Volume volume();

    /** Whether a host holds a session reservation (SCSI's RESERVE) on the volume. */
    boolean hasSessionReservation();

    void announce(Map<Registrant, Notice> notices);

    /** Completes once no command that these registrants have in flight can change the volume. */
    CompletableFuture<?> abortCommandsOf(Set<Registrant> registrants);
}
