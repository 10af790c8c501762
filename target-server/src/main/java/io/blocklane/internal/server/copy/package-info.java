/**
 * The online copy, which builds one store's snapshots in another store and keeps the blocks that they share shared. A
 * cluster's resync and a pool's moves and repairs each choose what to copy, and leave the copying to this package.
 */
@NullMarked
package io.blocklane.internal.server.copy;

import org.jspecify.annotations.NullMarked;
