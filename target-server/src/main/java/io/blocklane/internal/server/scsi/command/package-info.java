/** The commands of a SCSI disk (SPC-4 and SBC-3), and the table that dispatches them. */
@NullMarked
package io.blocklane.internal.server.scsi.command;

import org.jspecify.annotations.NullMarked;
