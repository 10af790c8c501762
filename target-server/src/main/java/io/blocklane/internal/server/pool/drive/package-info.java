/** One drive of a pool: what identifies it, and the threads that keep a hung drive from holding up anything else. */
@NullMarked
package io.blocklane.internal.server.pool.drive;

import org.jspecify.annotations.NullMarked;
