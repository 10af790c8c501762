/** The CSI driver: its gRPC server, and the identity service. */
@NullMarked
package io.blocklane.internal.csi;

import org.jspecify.annotations.NullMarked;
