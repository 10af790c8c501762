/** The SCSI RDMA Protocol, as Linux speaks it over RDMA CM. */
@NullMarked
package io.blocklane.internal.proto.srp;

import org.jspecify.annotations.NullMarked;
