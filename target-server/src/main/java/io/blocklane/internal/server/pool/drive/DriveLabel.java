package io.blocklane.internal.server.pool.drive;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.UUID;

/**
 * The file that says whose drive a directory is.
 *
 * @param pool the id of the single server's pool, or of the cluster's node
 * @param paths where the pool's drives were when the label was written, so that any one of them leads to the others
 * @param start on a cluster's node, how many starts of the node the drive has seen. A single server's store tells that itself
 */
public record DriveLabel(
        @JsonProperty("pool") String pool,
        @JsonProperty("drive") String drive,
        @JsonProperty("paths") List<String> paths,
        @JsonProperty("start") long start) {
    private static final String FILE = "DRIVE";

    public DriveLabel {
        requireNonNull(pool);
        requireNonNull(drive);
        paths = List.copyOf(paths);
    }

    public static String newId() {
        return UUID.randomUUID().toString();
    }

    /** Empty if the label is missing or garbled. */
    public static Optional<DriveLabel> read(Path directory) throws IOException {
        return JsonFile.read(directory.resolve(FILE), DriveLabel.class);
    }

    public void write(Path directory) throws IOException {
        JsonFile.write(directory.resolve(FILE), this);
    }

    public static void remove(Path directory) throws IOException {
        Files.deleteIfExists(directory.resolve(FILE));
    }
}
