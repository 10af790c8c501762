/** The SRP initiator. */
@NullMarked
package io.blocklane.client.internal.scsi.srp;

import org.jspecify.annotations.NullMarked;
