/** The block map, from a volume's blocks to slots, with its cache and the read path. */
@NullMarked
package io.blocklane.internal.server.store.map;

import org.jspecify.annotations.NullMarked;
