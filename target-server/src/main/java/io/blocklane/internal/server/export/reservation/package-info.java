/**
 * Persistent reservations: their state, the rules that change it, and where it is stored on a single server and in a
 * cluster.
 */
@NullMarked
package io.blocklane.internal.server.export.reservation;

import org.jspecify.annotations.NullMarked;
