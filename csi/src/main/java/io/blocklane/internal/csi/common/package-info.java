/** What the controller and the node service share. */
@NullMarked
package io.blocklane.internal.csi.common;

import org.jspecify.annotations.NullMarked;
