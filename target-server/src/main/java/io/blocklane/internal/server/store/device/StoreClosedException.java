package io.blocklane.internal.server.store.device;

import java.io.IOException;

/** The store was closed under a scrub, a repair or a read. It says nothing about the data. */
public final class StoreClosedException extends IOException {
    public StoreClosedException() {
        super("the store is closed");
    }
}
