/** The iSCSI datamover for TCP. */
@NullMarked
package io.blocklane.internal.server.scsi.iscsi.tcp;

import org.jspecify.annotations.NullMarked;
