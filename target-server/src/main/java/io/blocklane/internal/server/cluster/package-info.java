/**
 * Replicated volumes and the replicated catalog, as the rest of the server sees them. {@code Cluster} puts the parts in
 * the packages below together. {@code docs/internals/replication.md} gives the design and the reasons.
 */
@NullMarked
package io.blocklane.internal.server.cluster;

import org.jspecify.annotations.NullMarked;
