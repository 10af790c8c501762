/** The iSCSI initiator, over TCP and over iSER. */
@NullMarked
package io.blocklane.client.internal.scsi.iscsi;

import org.jspecify.annotations.NullMarked;
