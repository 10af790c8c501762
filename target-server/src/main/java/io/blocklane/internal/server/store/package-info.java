/**
 * The storage engine for one data directory: its interface to the rest of the server, and its writer thread.
 * {@code docs/internals/store.md} gives the on-disk format and the reasons for the design.
 */
@NullMarked
package io.blocklane.internal.server.store;

import org.jspecify.annotations.NullMarked;
