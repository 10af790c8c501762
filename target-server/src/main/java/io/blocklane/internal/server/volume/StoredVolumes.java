package io.blocklane.internal.server.volume;

import java.io.IOException;

/** The volumes of one store, which makes their changes itself. */
public interface StoredVolumes extends Volumes {
    /** Durable on return. Every acknowledged write is flushed before a snapshot, a branch or a resize. */
    void apply(VolumeChange change) throws IOException;

    void limit(SpaceLimit limit);
}
