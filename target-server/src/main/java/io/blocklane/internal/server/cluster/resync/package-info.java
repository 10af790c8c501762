/** Makes a replica equal to the others again: it compares replicas, copies what differs, and repairs single blocks. */
@NullMarked
package io.blocklane.internal.server.cluster.resync;

import org.jspecify.annotations.NullMarked;
