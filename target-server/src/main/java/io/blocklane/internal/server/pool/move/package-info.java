/**
 * Makes a volume's copies what the layout wants them to be, while hosts use it. A move, a drain, a replacement, a second
 * copy and the return of a drive are all the same work: one drive's copy is brought up to date from another's.
 */
@NullMarked
package io.blocklane.internal.server.pool.move;

import org.jspecify.annotations.NullMarked;
