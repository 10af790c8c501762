/** Small helpers that every layer of the server may use. Nothing here knows volumes or hosts. */
@NullMarked
package io.blocklane.internal.server.common;

import org.jspecify.annotations.NullMarked;
