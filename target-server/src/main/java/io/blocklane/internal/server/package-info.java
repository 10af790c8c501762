/** The server, put together from its parts. */
@NullMarked
package io.blocklane.internal.server;

import org.jspecify.annotations.NullMarked;
