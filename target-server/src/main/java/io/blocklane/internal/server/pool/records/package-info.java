/** What a pool stores on every drive: the catalog, where each volume's copies are, and which drives are up to date. */
@NullMarked
package io.blocklane.internal.server.pool.records;

import org.jspecify.annotations.NullMarked;
