/** The write path: how a request gets its slots, its payload on the device, and its place in the journal. */
@NullMarked
package io.blocklane.internal.server.store.write;

import org.jspecify.annotations.NullMarked;
