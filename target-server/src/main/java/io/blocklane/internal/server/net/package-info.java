/**
 * The contract between a network connection and the storage protocol that runs on it. Nothing below this package knows
 * a storage protocol.
 */
@NullMarked
package io.blocklane.internal.server.net;

import org.jspecify.annotations.NullMarked;
