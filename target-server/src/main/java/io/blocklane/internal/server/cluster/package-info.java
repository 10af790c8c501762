/** Volumes replicated by Apache Ratis. {@code docs/replication.md} gives the design and the reasons. */
@NullMarked
package io.blocklane.internal.server.cluster;

import org.jspecify.annotations.NullMarked;
