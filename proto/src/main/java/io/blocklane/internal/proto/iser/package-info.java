/** iSCSI extensions for RDMA, after RFC 7145. */
@NullMarked
package io.blocklane.internal.proto.iser;

import org.jspecify.annotations.NullMarked;
