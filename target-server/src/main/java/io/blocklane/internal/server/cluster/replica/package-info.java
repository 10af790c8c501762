/** One node's copy of a group: a store, the log entries that change it, and the states that it can be in. */
@NullMarked
package io.blocklane.internal.server.cluster.replica;

import org.jspecify.annotations.NullMarked;
