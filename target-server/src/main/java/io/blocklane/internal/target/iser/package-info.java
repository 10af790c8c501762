/** iSCSI over RDMA. */
@NullMarked
package io.blocklane.internal.target.iser;

import org.jspecify.annotations.NullMarked;
