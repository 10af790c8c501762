package io.blocklane.internal.server.export;

import java.util.List;

/** Who is using what. The lists are of one moment, and their counters go on counting. */
public record Activity(List<Connection> connections, List<Use> volumes) {
    /** @param volumes the ids of those that it can reach */
    public record Connection(Attachment attachment, List<Long> volumes) {}

    /** One for each transport that has reached the volume since the start. */
    public record Use(long volume, Transport transport, TrafficCounters traffic) {}
}
