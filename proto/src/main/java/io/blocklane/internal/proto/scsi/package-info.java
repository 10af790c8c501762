/** SCSI commands and their data, as defined in SAM-5, SPC-4 and SBC-3. */
@NullMarked
package io.blocklane.internal.proto.scsi;

import org.jspecify.annotations.NullMarked;
