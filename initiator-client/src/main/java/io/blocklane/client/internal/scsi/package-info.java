/** Carries a session's operations as SCSI commands, over any SCSI transport. */
@NullMarked
package io.blocklane.client.internal.scsi;

import org.jspecify.annotations.NullMarked;
