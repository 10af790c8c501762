/** TCP listeners and poller threads, and the buffers of a connection. This is the only package that uses Netty. */
@NullMarked
package io.blocklane.internal.server.net.tcp;

import org.jspecify.annotations.NullMarked;
