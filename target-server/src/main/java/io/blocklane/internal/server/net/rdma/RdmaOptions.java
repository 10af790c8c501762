package io.blocklane.internal.server.net.rdma;

import java.time.Duration;

/**
 * @param spin how long a poller keeps looking for work before it sleeps
 * @param bufferBytes registered memory for the data of one connection
 * @param timeout how long a peer may leave a transfer unfinished; an idle one is probed after half of it
 */
public record RdmaOptions(int pollers, Duration spin, int maxConnections, int bufferBytes, Duration timeout) {}
