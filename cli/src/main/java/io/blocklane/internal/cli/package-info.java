/** The {@code blocklane} command. */
@NullMarked
package io.blocklane.internal.cli;

import org.jspecify.annotations.NullMarked;
