/** {@code blocklane attach}: a mount as an NBD export. */
@NullMarked
package io.blocklane.internal.cli.attach;

import org.jspecify.annotations.NullMarked;
