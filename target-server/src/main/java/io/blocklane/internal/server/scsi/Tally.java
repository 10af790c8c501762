package io.blocklane.internal.server.scsi;

import io.blocklane.internal.proto.scsi.ScsiStatus;
import io.blocklane.internal.proto.scsi.SenseData;
import io.blocklane.internal.server.volume.VolumeIo;
import org.jspecify.annotations.Nullable;

/** What one command has done so far, until it goes into the counters. A task reuses it. */
final class Tally {
    private Traffic.Operation operation = Traffic.Operation.OTHER;
    private long bytes;
    private long startedAt;

    void start() {
        operation = Traffic.Operation.OTHER;
        bytes = 0;
        startedAt = System.nanoTime();
    }

    void add(VolumeIo request) {
        Traffic.Operation next = Traffic.Operation.of(request.op());
        if (next.compareTo(operation) > 0) {
            operation = next;
            bytes = 0;
        }
        bytes += next == operation ? request.length() : 0;
    }

    void finish(int status, @Nullable SenseData sense, Traffic ofConnection, Traffic ofVolume) {
        if (status == ScsiStatus.GOOD) {
            long nanos = System.nanoTime() - startedAt;
            ofConnection.succeeded(operation, bytes, nanos);
            ofVolume.succeeded(operation, bytes, nanos);
            return;
        }
        Traffic.Fault fault = Traffic.Fault.of(status, sense);
        if (fault != null) {
            ofConnection.failed(fault);
            ofVolume.failed(fault);
        }
    }
}
