package io.blocklane.internal.server.store.snapshot;

import io.blocklane.internal.server.store.device.BlockChecksum;

/** The entries of one map page, by their position in the page. */
public interface MapEntries {
    long slot(int entry);

    /** See {@link BlockChecksum}. */
    long checksum(int entry);

    /** The sequence number of the change that set the entry. */
    long sequence(int entry);
}
