/** The requests that nodes send to each other besides Raft's own, and their transport. */
@NullMarked
package io.blocklane.internal.server.cluster.rpc;

import org.jspecify.annotations.NullMarked;
