/** The node service, which attaches and mounts volumes with Linux's initiators. */
@NullMarked
package io.blocklane.internal.csi.node;

import org.jspecify.annotations.NullMarked;
