/**
 * A single server's drives, each with a store of its own. {@code docs/internals/pool.md} explains how volumes are
 * mirrored and moved between them.
 */
@NullMarked
package io.blocklane.internal.server.pool;

import org.jspecify.annotations.NullMarked;
