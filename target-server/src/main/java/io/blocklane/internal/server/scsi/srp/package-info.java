/** The target side of the SCSI RDMA Protocol (SRP). */
@NullMarked
package io.blocklane.internal.server.scsi.srp;

import org.jspecify.annotations.NullMarked;
