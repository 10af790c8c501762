/** Which nodes there are, what each last reported, and which of them should vote in a group and lead it. */
@NullMarked
package io.blocklane.internal.server.cluster.membership;

import org.jspecify.annotations.NullMarked;
