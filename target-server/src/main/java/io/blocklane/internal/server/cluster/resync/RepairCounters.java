package io.blocklane.internal.server.cluster.resync;

import java.util.concurrent.atomic.LongAdder;

/** What resyncs and block repairs have done on this node since it started. */
public record RepairCounters(LongAdder copiedBytes, LongAdder repairedBlocks) {
    public RepairCounters() {
        this(new LongAdder(), new LongAdder());
    }
}
