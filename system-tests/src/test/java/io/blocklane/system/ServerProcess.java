package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** {@code bin/blocklane serve}, as a process that a test can kill. */
public final class ServerProcess implements AutoCloseable {
    public final Cli cli;

    private final List<String> command = new ArrayList<>();
    private final Path log;
    private Process process;

    public ServerProcess(Path dataDirectory, String... options) throws IOException {
        cli = new Cli(dataDirectory);
        log = Files.createTempFile("blocklane", ".log");
        command.addAll(List.of("bin/blocklane", "serve", "--admin-port=0", "--data-dir=" + dataDirectory));
        command.addAll(List.of(options));
        start();
    }

    public void start() throws IOException {
        process = Shell.builder(command).redirectOutput(log.toFile()).start();
        await().atMost(Duration.ofMinutes(3))
                .until(() -> !process.isAlive() || output().lines().anyMatch(line -> line.startsWith("ready")));
        assertThat(process.isAlive()).as(output()).isTrue();
    }

    public String output() throws IOException {
        return Files.readString(log);
    }

    public void kill() {
        process.destroyForcibly().onExit().join();
    }

    @Override
    public void close() throws IOException {
        process.destroy();
        process.onExit().orTimeout(1, TimeUnit.MINUTES).join();
        Files.delete(log);
    }
}
