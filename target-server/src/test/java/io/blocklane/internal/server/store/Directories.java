package io.blocklane.internal.server.store;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Copies and damages the files of a store. */
final class Directories {
    private Directories() {}

    /** The copy of a store that is open and idle is what a SIGKILL would leave. */
    static Path copy(Path from, Path to) throws IOException {
        for (Path file : walk(from)) {
            Files.copy(file, to.resolve(from.relativize(file)));
        }
        return to;
    }

    static void delete(Path tree) throws IOException {
        for (Path file : walk(tree).stream().sorted(Comparator.reverseOrder()).toList()) {
            Files.delete(file);
        }
    }

    /** The last by name of the files whose path within the directory matches. */
    static Path find(Path directory, String pattern) throws IOException {
        return walk(directory).stream()
                .filter(file -> directory.relativize(file).toString().matches(pattern))
                .max(Comparator.naturalOrder())
                .orElseThrow();
    }

    static void flip(Path file, long offset) throws IOException {
        try (RandomAccessFile bytes = new RandomAccessFile(file.toFile(), "rw")) {
            bytes.seek(offset);
            int old = bytes.read();
            bytes.seek(offset);
            bytes.write(old ^ 1);
        }
    }

    static void truncate(Path file, long length) throws IOException {
        try (RandomAccessFile bytes = new RandomAccessFile(file.toFile(), "rw")) {
            bytes.setLength(length);
        }
    }

    static Map<Path, Integer> fingerprint(Path directory) throws IOException {
        Map<Path, Integer> hashes = new TreeMap<>();
        for (Path file : walk(directory)) {
            if (Files.isRegularFile(file)) {
                hashes.put(file, Arrays.hashCode(Files.readAllBytes(file)));
            }
        }
        return hashes;
    }

    private static List<Path> walk(Path tree) throws IOException {
        try (Stream<Path> files = Files.walk(tree)) {
            return files.toList();
        }
    }
}
