/** Backups and raw images: the streams, and moving them in and out of volumes. */
@NullMarked
package io.blocklane.internal.server.backup;

import org.jspecify.annotations.NullMarked;
