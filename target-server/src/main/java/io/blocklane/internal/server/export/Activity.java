package io.blocklane.internal.server.export;

import java.util.List;

/** Which connections use which volumes. The lists are a snapshot, but the counters in them are live. */
public record Activity(List<Connection> connections, List<Use> volumes) {
    /** @param volumes the ids of the volumes that the connection can reach */
    public record Connection(Attachment attachment, List<Long> volumes) {}

    /**
     * The traffic of one volume over one transport. There is an entry for each transport that has reached the volume
     * since the server started.
     */
    public record Use(long volume, Transport transport, TrafficCounters traffic) {}
}
