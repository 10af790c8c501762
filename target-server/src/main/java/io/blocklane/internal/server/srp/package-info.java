/** The SRP target. */
@NullMarked
package io.blocklane.internal.server.srp;

import org.jspecify.annotations.NullMarked;
