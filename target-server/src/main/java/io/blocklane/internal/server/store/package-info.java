/**
 * One data directory's volumes and records: the store as the rest of the server sees it, and its writer thread. {@code
 * docs/internals/store.md} gives the format and the reasons.
 */
@NullMarked
package io.blocklane.internal.server.store;

import org.jspecify.annotations.NullMarked;
