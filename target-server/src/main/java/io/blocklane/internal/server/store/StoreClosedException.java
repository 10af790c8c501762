package io.blocklane.internal.server.store;

import java.io.IOException;

/** The store was closed under a scrub, a repair or a read. It says nothing about the data. */
final class StoreClosedException extends IOException {
    StoreClosedException() {
        super("the store is closed");
    }
}
