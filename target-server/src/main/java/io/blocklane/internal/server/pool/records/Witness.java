package io.blocklane.internal.server.pool.records;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.server.pool.drive.JsonFile;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A small file outside the pool's drives. It says where the drives are, in case the data directory is the one that is
 * lost, and it breaks the tie when exactly half of them are present. Losing it is harmless.
 *
 * @param home the data directory of the server that wrote it
 * @param version no records that are older than this are the latest
 */
public record Witness(
        @JsonProperty("id") String id,
        @JsonProperty("pool") String pool,
        @JsonProperty("home") String home,
        @JsonProperty("paths") List<String> paths,
        @JsonProperty("promisedRun") long promisedRun,
        @JsonProperty("version") long version) {
    private static final String SUFFIX = ".pool";

    static Path fileOf(Path directory, String pool) {
        return directory.resolve(pool + SUFFIX);
    }

    /** Empty if there is none, or if it cannot be read. */
    static Optional<Witness> read(Path file) {
        try {
            return JsonFile.read(file, Witness.class);
        } catch (IOException e) {
            return Optional.empty();
        }
    }

    /** The witnesses of the pools that have been served from this data directory, the latest first. */
    public static List<Witness> ofHome(Path directory, Path home) {
        return Stream.ofNullable(directory.toFile().listFiles((parent, name) -> name.endsWith(SUFFIX)))
                .flatMap(Stream::of)
                .sorted(Comparator.comparingLong(File::lastModified).reversed())
                .flatMap(file -> read(file.toPath()).stream())
                .filter(witness -> witness.home().equals(home.toString()))
                .toList();
    }
}
