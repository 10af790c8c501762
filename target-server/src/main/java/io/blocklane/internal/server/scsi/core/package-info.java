/**
 * The SCSI architecture model (SAM-5) that every SCSI transport shares: nexuses, logical units, task sets and task
 * management.
 */
@NullMarked
package io.blocklane.internal.server.scsi.core;

import org.jspecify.annotations.NullMarked;
