package io.blocklane.internal.server.store.device;

import java.io.IOException;

/** The store was closed during a scrub, a repair or a read. This does not indicate damage. */
public final class StoreClosedException extends IOException {
    public StoreClosedException() {
        super("the store is closed");
    }
}
