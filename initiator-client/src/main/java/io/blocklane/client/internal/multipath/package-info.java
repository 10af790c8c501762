/**
 * Spreads a mount's requests over its paths, and retries, fences and fails over when a path dies. The package is
 * independent of any storage protocol. Start at {@link io.blocklane.client.internal.multipath.Multipath}.
 */
@NullMarked
package io.blocklane.client.internal.multipath;

import org.jspecify.annotations.NullMarked;
