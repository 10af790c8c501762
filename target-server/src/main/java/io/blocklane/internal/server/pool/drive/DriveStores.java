package io.blocklane.internal.server.pool.drive;

import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.store.StoreDirectory;
import io.blocklane.internal.server.store.StoreOptions;
import io.blocklane.internal.server.store.StoreSalvage;
import java.io.IOException;
import java.nio.file.Path;
import java.util.SortedMap;

/** How a pool gets at the stores in its drives' directories. The crash model substitutes simulated disks. */
public interface DriveStores {
    DriveStores ON_DISK = new DriveStores() {
        @Override
        public boolean exists(Path directory) {
            return StoreDirectory.exists(directory);
        }

        @Override
        public SortedMap<String, String> readRecords(Path directory, String prefix) throws IOException {
            StoreDirectory.checkFormat(directory);
            return StoreSalvage.readRecords(directory, prefix);
        }

        @Override
        public Store open(Path directory, StoreOptions options) throws IOException {
            return Store.open(directory, options);
        }

        @Override
        public void erase(Path directory) throws IOException {
            StoreDirectory.erase(directory);
        }
    };

    boolean exists(Path directory);

    /** Reads a closed store's records, and changes nothing. */
    SortedMap<String, String> readRecords(Path directory, String prefix) throws IOException;

    /** Opens the store, and creates it if there is none. */
    Store open(Path directory, StoreOptions options) throws IOException;

    void erase(Path directory) throws IOException;
}
