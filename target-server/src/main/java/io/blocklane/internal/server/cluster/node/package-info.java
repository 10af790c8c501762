/** The settings, certificates and threads of this node, which every other part of the cluster code may use. */
@NullMarked
package io.blocklane.internal.server.cluster.node;

import org.jspecify.annotations.NullMarked;
