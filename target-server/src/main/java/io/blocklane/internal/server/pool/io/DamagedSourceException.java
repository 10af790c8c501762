package io.blocklane.internal.server.pool.io;

import java.io.IOException;

/** A copy cannot go on, because no current copy can read one of the blocks that it needs. */
public final class DamagedSourceException extends IOException {
    public DamagedSourceException(long id, long offset) {
        super("a block near offset " + offset + " of volume or snapshot " + id
                + " is damaged, and no copy can repair it:"
                + " run `blocklane scrub start`, and overwrite the blocks or delete the snapshots that it names");
    }
}
