/** The server's settings, and the file that they come from. */
@NullMarked
package io.blocklane.internal.target.config;

import org.jspecify.annotations.NullMarked;
