/** Finds damage, at a start or in a scrub, and salvages what is left of damaged metadata. */
@NullMarked
package io.blocklane.internal.server.store.check;

import org.jspecify.annotations.NullMarked;
