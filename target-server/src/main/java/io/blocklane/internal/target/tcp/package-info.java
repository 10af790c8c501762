/** iSCSI over TCP, on Vert.x. */
@NullMarked
package io.blocklane.internal.target.tcp;

import org.jspecify.annotations.NullMarked;
