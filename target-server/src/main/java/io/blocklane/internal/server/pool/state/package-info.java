/** The live state of a pool with several drives, which drives are open, and where new copies go. */
@NullMarked
package io.blocklane.internal.server.pool.state;

import org.jspecify.annotations.NullMarked;
