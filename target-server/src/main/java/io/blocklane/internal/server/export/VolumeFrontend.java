package io.blocklane.internal.server.export;

import io.blocklane.internal.server.catalog.Initiator;
import io.blocklane.internal.server.export.reservation.Notice;
import io.blocklane.internal.server.export.reservation.Registrant;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/**
 * One storage protocol's presentation of an {@link ExportedVolume}, such as a SCSI logical unit. A frontend passes
 * events on to the hosts of its protocol. Any thread may call these methods.
 */
public interface VolumeFrontend {
    /** The initiators that are logged in to the volume. */
    Stream<Initiator> loggedIn();

    /** The initiators that are copying to the volume, possibly through a login to another volume. */
    Stream<Initiator> copying();

    void sizeChanged();

    void leaderChanged();

    /**
     * Called when this node is about to serve the volume as leader, and when a host resets the volume over another
     * protocol. The future completes once no command that a host
     * sent earlier can change the volume.
     */
    CompletableFuture<?> takeOver();

    /**
     * Tells registrants of a reservation change. Registrants of other protocols are ignored, as in
     * {@link #abortCommandsOf}.
     */
    void announce(Map<Registrant, Notice> notices);

    /** Completes once no command that these registrants have in flight can change the volume. */
    CompletableFuture<?> abortCommandsOf(Set<Registrant> registrants);
}
