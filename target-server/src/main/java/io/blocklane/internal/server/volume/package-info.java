/** What the protocols see of storage: asynchronous volumes, addressed in bytes. Nothing here knows SCSI. */
@NullMarked
package io.blocklane.internal.server.volume;

import org.jspecify.annotations.NullMarked;
