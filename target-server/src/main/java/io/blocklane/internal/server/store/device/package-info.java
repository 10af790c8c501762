/** The files, the disk space and the threads beneath a store. */
@NullMarked
package io.blocklane.internal.server.store.device;

import org.jspecify.annotations.NullMarked;
