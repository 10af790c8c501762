/** The write-ahead log of changes to the block map, and the group commit that makes writes durable. */
@NullMarked
package io.blocklane.internal.server.store.journal;

import org.jspecify.annotations.NullMarked;
