package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.system.lab.Lab;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** A {@code bin/blocklane} command that prints {@code ready} and runs on, as a process that a test can kill. */
public class Daemon implements AutoCloseable {
    private final List<String> command;
    private final Path log;
    private Process process;

    public Daemon(String... arguments) throws IOException {
        this(List.of(), arguments);
    }

    protected Daemon(List<String> launcher, String... arguments) throws IOException {
        command = Stream.of(
                        launcher, List.of(Shell.HOME.resolve("bin/blocklane").toString()), List.of(arguments))
                .flatMap(List::stream)
                .toList();
        log = Files.createTempFile("blocklane", ".log");
        start();
    }

    public final void start() throws IOException {
        process = Shell.builder(command).redirectOutput(log.toFile()).start();
        await().atMost(Duration.ofMinutes(Lab.ADDRESS == null ? 3 : 8))
                .pollInterval(Duration.ofMillis(25))
                .until(() -> !process.isAlive() || output().lines().anyMatch(line -> line.startsWith("ready")));
        assertThat(process.isAlive()).as(output()).isTrue();
    }

    public final String output() throws IOException {
        return Files.readString(log);
    }

    public final long pid() {
        return process.pid();
    }

    public final void kill() {
        process.destroyForcibly().onExit().join();
    }

    @Override
    public final void close() throws IOException {
        process.destroy();
        process.onExit().orTimeout(1, TimeUnit.MINUTES).join();
        Files.delete(log);
    }
}
