/** Reliable RDMA connections, as interfaces. The package {@code rdmacore} implements them on real devices. */
@NullMarked
package io.blocklane.internal.verbs;

import org.jspecify.annotations.NullMarked;
