package io.blocklane.internal.server.scsi.core;

/** How far an EXTENDED COPY has come. Another connection of the same nexus may ask for it. */
public record CopyProgress(int state, int segments, long bytes) {}
