/**
 * TCP listeners and poller threads, and the buffers of a connection. This package is built on Netty, but exposes no
 * Netty types to the protocols.
 */
@NullMarked
package io.blocklane.internal.server.net.tcp;

import org.jspecify.annotations.NullMarked;
