/** TCP listeners and poller threads, and the buffers of a connection. It is built on Netty, and shows none of its types to the protocols. */
@NullMarked
package io.blocklane.internal.server.net.tcp;

import org.jspecify.annotations.NullMarked;
