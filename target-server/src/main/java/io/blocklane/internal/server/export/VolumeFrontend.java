package io.blocklane.internal.server.export;

import io.blocklane.internal.server.catalog.Initiator;
import io.blocklane.internal.server.export.reservation.Notice;
import io.blocklane.internal.server.export.reservation.Registrant;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/**
 * One storage protocol's presentation of an {@link ExportedVolume}, such as a SCSI logical unit. It passes events on to
 * the hosts of that protocol. Any thread may call it.
 */
public interface VolumeFrontend {
    /** The initiators that are logged in to the volume. */
    Stream<Initiator> loggedIn();

    /** The initiators that are copying to the volume, through a login to another one. */
    Stream<Initiator> copying();

    void sizeChanged();

    void leaderChanged();

    /** This node is about to serve the volume as leader. Completes once no command that a host sent earlier can change it. */
    CompletableFuture<?> takeOver();

    /** Ignores the registrants of other protocols, as {@link #abortCommandsOf} does. */
    void announce(Map<Registrant, Notice> notices);

    /** Completes once no command that these registrants have in flight can change the volume. */
    CompletableFuture<?> abortCommandsOf(Set<Registrant> registrants);
}
