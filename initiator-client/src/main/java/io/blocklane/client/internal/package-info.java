/** The initiator's workings. Not part of the API: anything here may change. */
@NullMarked
package io.blocklane.client.internal;

import org.jspecify.annotations.NullMarked;
