/** The path of a request from a volume to the drives that hold its copies. */
@NullMarked
package io.blocklane.internal.server.pool.io;

import org.jspecify.annotations.NullMarked;
