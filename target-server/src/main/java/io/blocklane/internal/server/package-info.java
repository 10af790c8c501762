/** Assembles a server from its storage, its transports and its API. */
@NullMarked
package io.blocklane.internal.server;

import org.jspecify.annotations.NullMarked;
