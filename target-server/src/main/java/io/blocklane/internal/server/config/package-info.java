/** The server's settings, and the file that they come from. */
@NullMarked
package io.blocklane.internal.server.config;

import org.jspecify.annotations.NullMarked;
