package io.blocklane.internal.csi.node;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/** Reads the kernel's view of devices. They come and go at any time, so what has vanished reads as empty. */
final class Sysfs {
    static final Path DISKS = Path.of("/sys/block");

    private static final Duration PATIENCE = Duration.ofSeconds(60);
    private static final Duration POLL = Duration.ofMillis(100);

    interface Search<T> {
        Optional<T> get() throws IOException;
    }

    private Sysfs() {}

    static String read(Path attribute) {
        try {
            return Files.readString(attribute, StandardCharsets.ISO_8859_1).strip();
        } catch (IOException e) {
            return "";
        }
    }

    static void write(Path attribute, String value) throws IOException {
        Files.writeString(attribute, value, StandardOpenOption.WRITE);
    }

    /** The entries of a folder whose names match the expression. */
    static Stream<Path> list(Path folder, String names) {
        return Stream.ofNullable(folder.toFile().list())
                .flatMap(Stream::of)
                .filter(name -> name.matches(names))
                .sorted()
                .map(folder::resolve);
    }

    /** Waits for something that the kernel or a daemon does in the background. */
    static <T> T await(String failure, Search<T> search) throws IOException {
        long deadline = System.nanoTime() + PATIENCE.toNanos();
        for (Optional<T> found = search.get(); ; found = search.get()) {
            if (found.isPresent()) {
                return found.get();
            }
            if (System.nanoTime() - deadline > 0) {
                throw new IOException(failure + " within " + PATIENCE.toSeconds() + " s");
            }
            LockSupport.parkNanos(POLL.toNanos());
        }
    }
}
