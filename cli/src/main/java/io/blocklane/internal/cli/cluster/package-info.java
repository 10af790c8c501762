/** The files that a cluster's nodes start from. */
@NullMarked
package io.blocklane.internal.cli.cluster;

import org.jspecify.annotations.NullMarked;
