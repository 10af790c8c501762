package io.blocklane.system;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Runs outside programs. */
public final class Shell {
    /** Maven runs the tests in their module; the lab runs them in the project. */
    public static final Path PROJECT = Files.exists(Path.of("bin/blocklane"))
            ? Path.of("").toAbsolutePath()
            : Path.of("").toAbsolutePath().getParent();

    /** Where servers are started from. Another release there shows whether a test fails on that. */
    public static final Path HOME = Path.of(System.getProperty("blocklane.home", PROJECT.toString()));

    private static final int TIMEOUT_SECONDS = 280;

    public record Result(int status, String output) {}

    private Shell() {}

    /** Runs bash in the project's folder, with the lab's functions defined, and fails unless it succeeds. */
    public static String run(String script, Object... arguments) {
        Result result = attempt(script, arguments);
        assertThat(result.status())
                .as("the exit status of `%s`, which printed:%n%s", script, result.output())
                .isZero();
        return result.output();
    }

    /** The arguments are the script's {@code $1}, {@code $2} and so on. */
    public static Result attempt(String script, Object... arguments) {
        List<String> command = new ArrayList<>(List.of(
                "timeout",
                Integer.toString(TIMEOUT_SECONDS),
                "bash",
                "-eo",
                "pipefail",
                "-c",
                "source scripts/lib/fabric.sh; " + script,
                "test"));
        Stream.of(arguments).map(String::valueOf).forEach(command::add);
        try {
            Process process =
                    builder(command).redirectInput(new File("/dev/null")).start();
            String output = new String(process.getInputStream().readAllBytes(), UTF_8).strip();
            return new Result(process.waitFor(), output);
        } catch (IOException | InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    public static ProcessBuilder builder(List<String> command) {
        ProcessBuilder builder =
                new ProcessBuilder(command).directory(PROJECT.toFile()).redirectErrorStream(true);
        builder.environment().put("BLOCKLANE_NO_BUILD", "1");
        builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
        builder.environment().merge("PATH", ":/usr/sbin", String::concat);
        return builder;
    }
}
