package io.blocklane.internal.cli.doctor;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** Reads the files of {@code /sys} and {@code /proc}. */
final class KernelFiles {
    static final String UNKNOWN = "unknown";

    private KernelFiles() {}

    static String name(Path path) {
        return String.valueOf(path.getFileName());
    }

    /** Returns {@link #UNKNOWN} if the read fails, as it does for an entry that is not in use. */
    static String read(Path file) {
        try {
            return Files.readString(file).strip();
        } catch (IOException e) {
            return UNKNOWN;
        }
    }

    static List<Path> children(Path folder) throws IOException {
        if (!Files.isDirectory(folder)) {
            return List.of();
        }
        try (Stream<Path> listing = Files.list(folder)) {
            return listing.sorted().toList();
        }
    }
}
