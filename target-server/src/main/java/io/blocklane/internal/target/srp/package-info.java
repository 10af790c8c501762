/** The SRP target. */
@NullMarked
package io.blocklane.internal.target.srp;

import org.jspecify.annotations.NullMarked;
