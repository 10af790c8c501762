/** The initiator's implementation. It is not part of the API, and anything here may change. */
@NullMarked
package io.blocklane.client.internal;

import org.jspecify.annotations.NullMarked;
