package io.blocklane.internal.server.backup.repository;

import java.io.IOException;

/** Follows a transfer to or from a repository. */
public interface Pace {
    Pace UNLIMITED = (bytes, position) -> {};

    /**
     * Reports data that has been moved. It may sleep to throttle the transfer, or throw to end it.
     *
     * @param position the offset in the volume that the transfer has reached
     */
    void moved(int bytes, long position) throws IOException;

    /** Reports the size of an object that has been uploaded. */
    default void sent(int bytes) {}
}
