/** The wire formats of iSER, the iSCSI Extensions for RDMA (RFC 7145). */
@NullMarked
package io.blocklane.internal.proto.iser;

import org.jspecify.annotations.NullMarked;
