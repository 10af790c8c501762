package io.blocklane.internal.server.pool;

import io.blocklane.internal.server.pool.drive.Detached;
import io.blocklane.internal.server.pool.drive.DriveLabel;
import io.blocklane.internal.server.pool.drive.DrivePaths;
import io.blocklane.internal.server.pool.drive.DriveStores;
import io.blocklane.internal.server.pool.drive.OpenDrive;
import io.blocklane.internal.server.pool.drive.Waits;
import io.blocklane.internal.server.pool.records.DriveIdentity;
import io.blocklane.internal.server.pool.state.PoolOptions;
import io.blocklane.internal.server.pool.state.Sighting;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.store.device.DirectoryInUseException;
import io.blocklane.internal.server.volume.Drives;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collection;
import java.util.concurrent.CompletableFuture;

/** Checks a directory that is to become a drive, and gives it a store. */
final class NewDrive {
    private NewDrive() {}

    /**
     * @param taken the directories of the pool's drives
     * @param poolSize how many drives there will be
     */
    static OpenDrive create(Path directory, String pool, Collection<Path> taken, int poolSize, PoolOptions options)
            throws IOException {
        CompletableFuture<OpenDrive> opening = Detached.start(() -> {
            DrivePaths.requireFree(directory, taken);
            requireEmpty(directory, pool, options.stores());
            Store store = options.stores().open(directory, options.store().forOneOf(poolSize));
            try {
                String id = DriveLabel.newId();
                store.commit(new DriveIdentity(pool, id).edits());
                return new OpenDrive(id, directory, store, options.stallTime());
            } catch (IOException | RuntimeException e) {
                store.close();
                throw e;
            }
        });
        try {
            return Waits.within(options.hangTime(), directory, opening);
        } catch (IOException e) {
            var unused = opening.thenCompose(OpenDrive::lose);
            throw e;
        }
    }

    private static void requireEmpty(Path directory, String pool, DriveStores stores) throws IOException {
        if (!stores.exists(directory)) {
            return;
        }
        Sighting found = Sighting.at(directory, stores);
        if (found instanceof Sighting.Trouble trouble && trouble.state() == Drives.State.FAILED) {
            throw DrivePaths.occupied(directory, "a store that cannot be read (" + trouble.problem() + ")");
        }
        boolean unused;
        try {
            // An interrupted attempt leaves a store with nothing but an identity.
            unused = stores.readRecords(directory, "").size() <= 1;
        } catch (DirectoryInUseException e) {
            throw DrivePaths.occupied(directory, "the store of a server that is running");
        }
        if (!unused) {
            throw DrivePaths.occupied(
                    directory,
                    found instanceof Sighting.Drive drive
                                    && drive.records().identity().pool().equals(pool)
                            ? "a drive that this server has had"
                            : "the data of another server");
        }
        stores.erase(directory);
    }
}
