/** Blocklane's initiator: start at {@link io.blocklane.client.Mount}. Its subpackages are not part of the API. */
@NullMarked
package io.blocklane.client;

import org.jspecify.annotations.NullMarked;
