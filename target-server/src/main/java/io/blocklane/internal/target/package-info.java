/** The server, put together from its parts. */
@NullMarked
package io.blocklane.internal.target;

import org.jspecify.annotations.NullMarked;
