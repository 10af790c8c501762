package io.blocklane.internal.server.net.tcp;

import java.time.Duration;

/**
 * @param bufferBytes the data pool of one session
 * @param timeout how long a peer may stay silent; it is pinged after half of it
 */
public record TcpOptions(int threads, Duration spin, int maxSessions, int bufferBytes, Duration timeout) {}
