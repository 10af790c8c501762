/** What the target's RDMA transports share: poller threads, and a connection's memory, send order and teardown. */
@NullMarked
package io.blocklane.internal.server.rdma;

import org.jspecify.annotations.NullMarked;
