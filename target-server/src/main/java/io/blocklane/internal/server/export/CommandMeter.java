package io.blocklane.internal.server.export;

import io.blocklane.internal.server.volume.VolumeIo;

/**
 * Measures one command, from its arrival until its outcome is added to the counters. A meter is reused from one command
 * to the next.
 */
public final class CommandMeter {
    private TrafficCounters.Operation operation = TrafficCounters.Operation.OTHER;
    private long bytes;
    private long startedAt;

    public void start() {
        operation = TrafficCounters.Operation.OTHER;
        bytes = 0;
        startedAt = System.nanoTime();
    }

    public void add(VolumeIo request) {
        TrafficCounters.Operation next = TrafficCounters.Operation.of(request.op());
        if (next.compareTo(operation) > 0) {
            operation = next;
            bytes = 0;
        }
        bytes += next == operation ? request.length() : 0;
    }

    public void succeeded(TrafficCounters ofConnection, TrafficCounters ofVolume) {
        long nanos = System.nanoTime() - startedAt;
        ofConnection.succeeded(operation, bytes, nanos);
        ofVolume.succeeded(operation, bytes, nanos);
    }

    public void failed(TrafficCounters.Fault fault, TrafficCounters ofConnection, TrafficCounters ofVolume) {
        ofConnection.failed(fault);
        ofVolume.failed(fault);
    }
}
