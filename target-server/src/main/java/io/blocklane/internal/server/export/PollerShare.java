package io.blocklane.internal.server.export;

/** The parts of the I/O path that all connections of one poller thread share. */
public record PollerShare(LaneScheduler scheduler) {}
