/** RDMA listeners and poller threads, and the memory, send order and teardown of a connection. */
@NullMarked
package io.blocklane.internal.server.net.rdma;

import org.jspecify.annotations.NullMarked;
