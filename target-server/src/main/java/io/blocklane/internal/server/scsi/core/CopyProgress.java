package io.blocklane.internal.server.scsi.core;

/** The progress of an EXTENDED COPY. Another connection of the same nexus may ask for it. */
public record CopyProgress(int state, int segments, long bytes) {}
