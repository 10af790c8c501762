package io.blocklane.system.damage;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.apache.ratis.util.FileUtils;

/** Files, and folders with all that is in them. */
final class Trees {
    private Trees() {}

    /** Everything below the root, relative to it, each folder before its content. */
    static List<Path> list(Path root) throws IOException {
        try (Stream<Path> tree = Files.walk(root)) {
            return tree.skip(1).map(root::relativize).sorted().toList();
        }
    }

    static void copy(Path from, Path to) throws IOException {
        Files.createDirectories(to.getParent());
        Files.copy(from, to);
        for (Path path : list(from)) {
            Files.copy(from.resolve(path), to.resolve(path));
        }
    }

    static void delete(Path root) throws IOException {
        FileUtils.deleteFully(root);
    }
}
