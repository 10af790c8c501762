/** The iSCSI login and session layer (RFC 7143). TCP and iSER share it, and differ only in their {@code Datamover}. */
@NullMarked
package io.blocklane.internal.server.scsi.iscsi.session;

import org.jspecify.annotations.NullMarked;
