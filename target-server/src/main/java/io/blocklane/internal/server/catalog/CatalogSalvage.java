package io.blocklane.internal.server.catalog;

import io.blocklane.internal.server.volume.Records;
import io.blocklane.internal.server.volume.StoredVolumes;
import java.io.IOException;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * Brings a single server's catalog in line with its store, after a loss has been accepted. Any record may be missing.
 */
public final class CatalogSalvage {
    public interface Inventory {
        List<Reconciliation.Held> take() throws IOException;
    }

    private CatalogSalvage() {}

    /**
     * Reconciles the catalog with the store, and returns one sentence for each change. A catalog that already matches
     * is not changed.
     */
    public static List<String> run(Records records, StoredVolumes store, Inventory inventory) throws IOException {
        CatalogState before = CatalogRecords.load(records);
        records.commit(CatalogRecords.edits(before, withoutLooseEnds(before)));
        // Opening the catalog finishes the pending intents. An intent that cannot be finished has lost its source, and
        // is dropped.
        CatalogState resumed = new Catalog(records, store).state();
        CatalogState settled = resumed.with(resumed.header().withoutIntents(intent -> true));
        records.commit(CatalogRecords.edits(
                resumed,
                new Reconciliation(0, settled.header().nextSerial(), 0, inventory.take(), System.currentTimeMillis())
                        .applyTo(settled)));
        return Reconciliation.describe(before, new Catalog(records, store).state());
    }

    /** Leaves out the snapshots, exports and grants whose volume or host is not listed. */
    private static CatalogState withoutLooseEnds(CatalogState state) {
        CatalogState kept = state.withoutVolumes(entry -> !state.volumes().containsKey(entry.volumeName()));
        SortedMap<String, Export> exports = new TreeMap<>(kept.exports());
        exports.replaceAll((name, export) -> new Export(
                export.volume(),
                export.target(),
                export.lun(),
                export.grants().stream()
                        .filter(grant -> grant.host() == null
                                || grant.isToGroup()
                                || state.hosts().containsKey(grant.host()))
                        .toList()));
        return kept.withExports(exports);
    }
}
