/** iSCSI over TCP, on Vert.x. */
@NullMarked
package io.blocklane.internal.server.tcp;

import org.jspecify.annotations.NullMarked;
