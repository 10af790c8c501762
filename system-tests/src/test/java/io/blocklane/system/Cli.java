package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.cli.Main;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import picocli.CommandLine;

/** Runs the {@code blocklane} command in this process, which saves starting a JVM. */
public record Cli(Path dataDirectory) {
    public static Shell.Result execute(String... arguments) {
        StringWriter output = new StringWriter();
        CommandLine command = Main.commandLine(arguments)
                .setOut(new PrintWriter(output, true))
                .setErr(new PrintWriter(output, true));
        return new Shell.Result(command.execute(arguments), output.toString().strip());
    }

    public Shell.Result attempt(String line) {
        return execute(Stream.concat(Stream.of(line.split(" ", -1)), Stream.of("--data-dir=" + dataDirectory))
                .toArray(String[]::new));
    }

    public String run(String line) {
        Shell.Result result = attempt(line);
        assertThat(result.status()).as(result.output()).isZero();
        return result.output();
    }

    public <T> T json(String line, Class<T> type) {
        try {
            return Api.JSON.readValue(run(line + " --json"), type);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public Api.ExportView export(String volume) {
        return json("export show " + volume, Api.ExportView.class);
    }

    public Api.VolumeView volume(String name) {
        return json("volume show " + name, Api.VolumeView.class);
    }

    /** Writes a CHAP file, and returns the option that names it. */
    public String chapFile(String lines) {
        try {
            return "--chap-file=" + Files.writeString(Files.createTempFile(dataDirectory, "chap", ""), lines);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Creates a volume, and exports it to any host. */
    public Api.ExportView serve(String volume, String options) {
        run("volume create " + volume + " " + options);
        return json("export create " + volume + " --any-host", Api.ExportView.class);
    }
}
