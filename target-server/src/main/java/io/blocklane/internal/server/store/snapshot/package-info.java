/**
 * Copy-on-write snapshots and clones: the tree of epochs that they share, the map entries that each epoch owns, and the
 * reclaiming of what no volume can see any more.
 */
@NullMarked
package io.blocklane.internal.server.store.snapshot;

import org.jspecify.annotations.NullMarked;
