/** One Raft group on this node: who leads it, the leader's write path, and the lifecycle of the local replica. */
@NullMarked
package io.blocklane.internal.server.cluster.group;

import org.jspecify.annotations.NullMarked;
