package io.blocklane.internal.server.pool;

import io.blocklane.internal.server.volume.Drives;
import io.blocklane.internal.server.volume.Records;
import io.blocklane.internal.server.volume.StoreMonitor;
import io.blocklane.internal.server.volume.StoredVolumes;
import java.io.Closeable;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** What a {@link Pool} is at one time: one store, or several drives. */
interface Backing extends StoredVolumes, Records, StoreMonitor, Closeable {

    /** The directories of the drives that are online. */
    List<Path> directories();

    List<Drives.Status> list();

    Optional<Drives.Copies> copiesOf(List<Long> ids);

    /** Starts any background work. */
    void start();

    /** After {@link #close}: whether every acknowledged write is on disk. */
    boolean isSynced();
}
