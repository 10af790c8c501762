package io.blocklane.internal.target.scsi;

import io.blocklane.internal.target.catalog.Initiator;
import java.time.Instant;

/** One connection that has logged in. */
public record Attachment(
        Initiator initiator, Destination destination, Transport transport, Instant since, Traffic traffic) {}
