/**
 * Spreads a mount's requests over its paths, and retries, fences and fails over when a path dies. It knows no storage
 * protocol.
 */
@NullMarked
package io.blocklane.client.internal.multipath;

import org.jspecify.annotations.NullMarked;
