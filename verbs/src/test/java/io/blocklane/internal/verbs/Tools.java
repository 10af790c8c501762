package io.blocklane.internal.verbs;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;

/** Decides what becomes of a test whose outside tool is missing. */
public final class Tools {
    private Tools() {}

    /** Fails under {@code scripts/test}; otherwise leaves the test out and says so. */
    public static void require(boolean present, String what) {
        if (present) {
            return;
        }
        if (Boolean.getBoolean("blocklane.requireTools")) {
            throw new AssertionError("missing: " + what);
        }
        System.out.println("LEFT OUT: a test that needs " + what + "; scripts/test runs it");
        Assumptions.abort("needs " + what);
    }

    public static void requirePrograms(String... programs) {
        for (String program : programs) {
            boolean found = Stream.of((System.getenv("PATH") + ":/usr/sbin").split(":", -1))
                    .anyMatch(directory -> Files.isExecutable(Path.of(directory, program)));
            require(found, program);
        }
    }
}
