/** The NVMe host: one controller for each session, with an admin queue and one I/O queue, over TCP or RDMA. */
@NullMarked
package io.blocklane.client.internal.nvme;

import org.jspecify.annotations.NullMarked;
