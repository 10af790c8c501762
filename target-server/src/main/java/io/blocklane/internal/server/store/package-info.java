/** Volumes kept in RocksDB and slot files. {@code docs/store.md} gives the format and the reasons. */
@NullMarked
package io.blocklane.internal.server.store;

import org.jspecify.annotations.NullMarked;
