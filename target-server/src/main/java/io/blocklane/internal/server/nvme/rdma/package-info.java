/** NVMe/RDMA. */
@NullMarked
package io.blocklane.internal.server.nvme.rdma;

import org.jspecify.annotations.NullMarked;
