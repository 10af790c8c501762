/** The initiator's end of an RDMA connection, and the memory that it registers for the target. */
@NullMarked
package io.blocklane.client.internal.rdma;

import org.jspecify.annotations.NullMarked;
