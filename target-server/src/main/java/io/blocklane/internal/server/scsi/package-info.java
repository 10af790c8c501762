/** The SCSI core that every transport shares: nexuses, task sets and the commands of a disk. */
@NullMarked
package io.blocklane.internal.server.scsi;

import org.jspecify.annotations.NullMarked;
