/**
 * The contract between a network connection and the storage protocol that runs on it. This package and its sub-packages
 * know no storage protocol.
 */
@NullMarked
package io.blocklane.internal.server.net;

import org.jspecify.annotations.NullMarked;
