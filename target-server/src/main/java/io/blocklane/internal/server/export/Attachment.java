package io.blocklane.internal.server.export;

import io.blocklane.internal.server.catalog.Initiator;
import java.time.Instant;

/** One connection that has logged in. */
public record Attachment(
        Initiator initiator, Destination destination, Transport transport, Instant since, TrafficCounters traffic) {}
