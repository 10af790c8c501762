/** Turning the storage of a single server into that of a cluster's first node, without copying its data. */
@NullMarked
package io.blocklane.internal.server.adoption;

import org.jspecify.annotations.NullMarked;
