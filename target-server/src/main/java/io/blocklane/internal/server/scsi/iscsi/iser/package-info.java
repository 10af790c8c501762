/** The iSCSI datamover for RDMA, called iSER (RFC 7145). */
@NullMarked
package io.blocklane.internal.server.scsi.iscsi.iser;

import org.jspecify.annotations.NullMarked;
