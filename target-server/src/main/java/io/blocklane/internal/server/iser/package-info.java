/** iSCSI over RDMA. */
@NullMarked
package io.blocklane.internal.server.iser;

import org.jspecify.annotations.NullMarked;
