package io.blocklane.internal.server;

import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.volume.Records;
import java.io.IOException;
import java.util.List;

/**
 * Whether NVMe is on if the configuration does not say. An upgrade must open no new port, so that holds only for a
 * store that was created by a release with NVMe. Such a store gets a record when it is first opened.
 */
final class NvmeDefault {
    private static final String KEY = "defaults/nvme";

    private NvmeDefault() {}

    /** Call this before the catalog is opened, while a new store still has no records. */
    static boolean isOn(Records store) throws IOException {
        if (Catalog.isAbsentFrom(store)) {
            store.commit(List.of(new Records.Put(KEY, "true")));
        }
        return !store.withPrefix(KEY).isEmpty();
    }
}
