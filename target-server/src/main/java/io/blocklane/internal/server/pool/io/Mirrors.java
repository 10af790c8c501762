package io.blocklane.internal.server.pool.io;

import java.io.IOException;
import java.util.Set;

/** What the request path needs from the pool. */
public interface Mirrors {
    /**
     * Takes the copies on these drives out of service, because they may lack a change or differ from the others. That
     * is on disk when this returns. Returns false, and changes no record, if no current copy would be left.
     */
    boolean exclude(long set, Set<String> drives) throws IOException;

    /** Notes that a change which failed may have reached only some of the current copies. */
    void unsettle(long set);

    /** How many more bytes the volumes may store, or {@link Long#MAX_VALUE} without a limit. This does not block. */
    long roomUnderLimit();
}
