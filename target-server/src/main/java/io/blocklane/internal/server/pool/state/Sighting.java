package io.blocklane.internal.server.pool.state;

import io.blocklane.internal.server.pool.drive.DriveStores;
import io.blocklane.internal.server.pool.records.DriveRecords;
import io.blocklane.internal.server.store.device.DirectoryInUseException;
import io.blocklane.internal.server.store.device.StoreDamagedException;
import io.blocklane.internal.server.volume.Drives;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** What has been found in a directory where a drive should be. */
public sealed interface Sighting {
    /** A drive of some pool, whose store is not open. */
    record Drive(Path path, DriveRecords records) implements Sighting {}

    /** Anything that is not a usable drive. */
    record Trouble(Drives.State state, String problem) implements Sighting {}

    /** Looks without changing anything. This blocks for as long as the directory's disk hangs. */
    static Sighting at(Path path, DriveStores stores) {
        try {
            if (!stores.exists(path)) {
                return new Trouble(
                        Drives.State.MISSING,
                        path
                                + (Files.isDirectory(path)
                                        ? " holds no store: is its file system mounted?"
                                        : " does not exist"));
            }
            // All records are read, because the pool may start from those of any drive that has passed this look.
            return DriveRecords.in(stores.readRecords(path, ""))
                    .<Sighting>map(records -> new Drive(path, records))
                    .orElseGet(() -> new Trouble(
                            Drives.State.FOREIGN,
                            path + " holds the data directory of another server, or a copy from before this pool"));
        } catch (IOException | RuntimeException e) {
            return troubleOf(e);
        }
    }

    static Trouble troubleOf(Exception failure) {
        if (failure instanceof StoreDamagedException damaged) {
            return new Trouble(Drives.State.FAILED, "its store is damaged: " + damaged.loss());
        }
        return failure instanceof DirectoryInUseException used
                ? new Trouble(Drives.State.FOREIGN, "another server is using " + used.directory())
                : new Trouble(Drives.State.FAILED, String.valueOf(failure.getMessage()));
    }

    static Trouble foreign(Path path) {
        return new Trouble(Drives.State.FOREIGN, path + " holds a drive of another server, or one that was removed");
    }

    static Trouble oldCopy(Path path) {
        return new Trouble(Drives.State.OLD_COPY, path + " holds an old copy of the drive, which lacks later changes");
    }

    static Trouble silent(Path path) {
        return new Trouble(Drives.State.FAILED, path + " does not answer");
    }
}
