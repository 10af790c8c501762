package io.blocklane.internal.server.volume;

import java.io.IOException;

/** The volumes of one local store, to which changes are applied directly. */
public interface StoredVolumes extends Volumes {
    /** Applies a change, durably. Every acknowledged write is flushed before a snapshot, a branch or a resize. */
    void apply(StoreChange change) throws IOException;

    void limit(SpaceLimit limit);
}
