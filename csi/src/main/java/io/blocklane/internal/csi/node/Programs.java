package io.blocklane.internal.csi.node;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** Runs Linux's tools. Each argument is passed as it is, and never through a shell. */
public final class Programs {
    private static final Duration PATIENCE = Duration.ofMinutes(10);
    private static final int MAX_OUTPUT_BYTES = 64 << 10;
    private static final int MAX_SHOWN = 500;

    record Result(String program, int status, String output) {
        /** The arguments are left out of the message, because they may hold a secret. */
        String require(Integer... alsoGood) throws IOException {
            if (status != 0 && !List.of(alsoGood).contains(status)) {
                throw new IOException(program + " ended with status " + status + ": "
                        + output.substring(0, Math.min(output.length(), MAX_SHOWN)));
            }
            return output;
        }
    }

    private final Path hostRoot;

    /** @param hostRoot where the node's own file system is, if the driver runs in a container */
    public Programs(Path hostRoot) {
        this.hostRoot = hostRoot;
    }

    Path onHost(String absolute) {
        return hostRoot.resolve(absolute.substring(1));
    }

    Result run(String... command) throws IOException {
        return execute(command[0], List.of(command));
    }

    /** For a tool that has to match the node's kernel or daemons. */
    Result runOnHost(String... command) throws IOException {
        return hostRoot.getParent() == null
                ? run(command)
                : execute(
                        command[0],
                        Stream.concat(Stream.of("chroot", hostRoot.toString()), Stream.of(command))
                                .toList());
    }

    private static Result execute(String program, List<String> command) throws IOException {
        // With a file, a tool that outlives the driver is not ended halfway by a broken pipe.
        Path output = Files.createTempFile("blocklane-csi", null);
        try {
            ProcessBuilder builder =
                    new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(output.toFile());
            builder.environment().keySet().retainAll(Set.of("PATH"));
            Process process = builder.start();
            process.getOutputStream().close();
            if (!process.waitFor(PATIENCE.toSeconds(), TimeUnit.SECONDS)) {
                // A repair or a resize is safer finished than killed. It holds the device, so a second one cannot
                // start.
                throw new IOException(program + " is still running after " + PATIENCE.toMinutes() + " minutes");
            }
            try (InputStream text = Files.newInputStream(output)) {
                return new Result(
                        program, process.exitValue(), new String(text.readNBytes(MAX_OUTPUT_BYTES), UTF_8).strip());
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("the driver is stopping");
        } finally {
            Files.delete(output);
        }
    }
}
