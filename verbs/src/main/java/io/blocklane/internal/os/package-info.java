/** The few Linux calls and the native memory that the data path needs. Nothing here allocates per call. */
@NullMarked
package io.blocklane.internal.os;

import org.jspecify.annotations.NullMarked;
