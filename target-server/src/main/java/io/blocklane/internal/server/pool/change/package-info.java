/** Snapshots, clones, rollbacks, resizes and deletions, carried out on every drive that has the volume. */
@NullMarked
package io.blocklane.internal.server.pool.change;

import org.jspecify.annotations.NullMarked;
