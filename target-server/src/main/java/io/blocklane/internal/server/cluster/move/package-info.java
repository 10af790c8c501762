/** Moving volumes from one group to another while hosts use them. The leader of the new group does the work. */
@NullMarked
package io.blocklane.internal.server.cluster.move;

import org.jspecify.annotations.NullMarked;
