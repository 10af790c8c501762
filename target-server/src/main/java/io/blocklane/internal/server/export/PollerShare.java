package io.blocklane.internal.server.export;

import io.blocklane.internal.server.volume.VolumeIo;
import java.util.function.Consumer;

/** The parts of the I/O path that all connections of one poller thread share. */
public record PollerShare(LaneScheduler scheduler) {}
