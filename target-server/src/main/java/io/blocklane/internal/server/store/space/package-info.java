/** The allocation of slots, and the free-space map. */
@NullMarked
package io.blocklane.internal.server.store.space;

import org.jspecify.annotations.NullMarked;
