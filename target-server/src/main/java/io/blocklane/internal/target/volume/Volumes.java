package io.blocklane.internal.target.volume;

import java.io.IOException;
import java.util.Optional;

/** A set of volumes. Changes block until they are durable, and are safe to repeat. */
public interface Volumes {
    Volume create(VolumeSpec spec) throws IOException;

    /** The space comes back in the background. */
    void delete(long id) throws IOException;

    Optional<Volume> find(long id);
}
