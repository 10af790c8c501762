/** The SRP initiator. */
@NullMarked
package io.blocklane.client.internal.srp;

import org.jspecify.annotations.NullMarked;
