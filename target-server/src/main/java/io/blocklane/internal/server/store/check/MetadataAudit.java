package io.blocklane.internal.server.store.check;

import io.blocklane.internal.server.store.device.StoreDamagedException;
import io.blocklane.internal.server.store.metadata.Metadata;
import io.blocklane.internal.server.store.snapshot.SnapshotTree;
import io.blocklane.internal.server.store.snapshot.TreeAudit;
import io.blocklane.internal.server.store.snapshot.VolumeTable;
import io.blocklane.internal.server.store.space.FreeSpaceAudit;
import java.io.IOException;
import java.util.Collection;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Recounts the stored block map, and compares the result with the free-space map and the epochs' counters. Nothing may
 * change the store meanwhile.
 */
public final class MetadataAudit {

    private MetadataAudit() {}

    /** Audits metadata that no store has open, and throws if it finds a problem. */
    public static void requireConsistent(Metadata metadata) throws IOException {

        AtomicReference<@Nullable String> first = new AtomicReference<>();
        run(metadata, VolumeTable.loadTreesInUse(metadata), problem -> first.compareAndSet(null, problem));
        if (first.get() != null) {
            throw new StoreDamagedException(
                    "the metadata in " + metadata.location() + " is inconsistent: " + first.get());
        }
    }

    public static void run(Metadata metadata, Collection<SnapshotTree> trees, Consumer<String> problems)
            throws IOException {
        FreeSpaceAudit freeSpace = new FreeSpaceAudit(problems);
        for (SnapshotTree tree : trees) {
            TreeAudit.run(metadata, tree, freeSpace::claim, problems);
        }
        freeSpace.compareWith(metadata);
    }
}
