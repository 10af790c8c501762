package io.blocklane.internal.server.pool.drive;

import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.store.device.DataDirectory;
import io.blocklane.internal.server.volume.Drives;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;

/** The rules for the directory of a new drive. */
public final class DrivePaths {
    private static final int MAX_LENGTH = 1024;

    /** The folder in which a cluster's node keeps its stores. */
    private static final String REPLICAS = "groups";

    private DrivePaths() {}

    public static Path parse(String text) {
        if (!text.startsWith("/") || text.length() > MAX_LENGTH || !text.matches("[ -~]+")) {
            throw CatalogException.invalid("a drive's directory is an absolute path on the server, of up to "
                    + MAX_LENGTH + " printable ASCII characters");
        }
        return Path.of(text).normalize();
    }

    /** Creates the directory if need be, and throws if the server cannot have it. This may wait for its disk. */
    public static void requireFree(Path directory, Collection<Path> taken) throws IOException {
        requireApart(directory, taken);
        try {
            DataDirectory.createPrivately(directory);
        } catch (FileSystemException e) {
            throw unusable(directory);
        }
        if (!Files.isWritable(directory)) {
            throw unusable(directory);
        }
        requireApart(directory.toRealPath(), taken);
        if (taken.contains(directory) || taken.contains(directory.toRealPath())) {
            throw CatalogException.conflict(
                    directory + " is the directory of a drive already: see `blocklane drive list`");
        }
        if (DataDirectory.hasEntries(directory.resolve(REPLICAS))) {
            throw occupied(directory, "the replicas of a cluster's node");
        }
    }

    /** A drive may be mounted below another's directory, but not among the files that are deleted with that drive. */
    private static void requireApart(Path directory, Collection<Path> taken) {
        for (Path other : taken) {
            if (liesAmongFilesOf(other, directory) || liesAmongFilesOf(directory, other)) {
                throw CatalogException.conflict(directory + " and the drive at " + other
                        + " would have their files inside each other's: choose another directory");
            }
        }
    }

    private static boolean liesAmongFilesOf(Path drive, Path path) {
        return DataDirectory.owns(drive, path) || path.startsWith(drive.resolve(REPLICAS));
    }

    private static CatalogException unusable(Path directory) {
        return CatalogException.invalid(directory + " is not a directory that the server's user, "
                + System.getProperty("user.name") + ", can create and write to: see docs/guides/drives.md");
    }

    public static CatalogException occupied(Path directory, String content) {
        return CatalogException.conflict(directory + " holds " + content
                + ": choose another directory, or empty this one if you do not need its data");
    }

    public static void requireRoomFor(String name, List<String> names) {
        if (names.contains(name)) {
            throw CatalogException.conflict("drive '" + name + "' already exists");
        }
        if (names.size() >= Drives.MAX_DRIVES) {
            throw CatalogException.conflict("a server has at most " + Drives.MAX_DRIVES + " drives");
        }
    }
}
