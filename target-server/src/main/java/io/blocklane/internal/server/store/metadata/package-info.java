/**
 * The key-value store, in RocksDB, that holds everything but the payload and the journal. This is the only package that
 * uses RocksDB.
 */
@NullMarked
package io.blocklane.internal.server.store.metadata;

import org.jspecify.annotations.NullMarked;
