package io.blocklane.system.pool;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.client.Mount;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.verbs.MemoryFabric;
import io.blocklane.system.Cli;
import io.blocklane.system.Noise;
import io.blocklane.system.Shell;
import io.blocklane.system.TestServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** A server of its own for each test, with the drives {@code first}, {@code b} and {@code c}. */
abstract class PoolContract {
    static final int MIB = 1 << 20;

    @TempDir
    Path folder;

    TestServer server;
    Cli cli;
    PoolCli pool;

    @BeforeEach
    void start() throws IOException {
        server =
                new TestServer(pathOf("first"), new MemoryFabric(), config -> config.with(Config.STALL_MILLIS, "2000"));
        cli = server.cli;
        pool = new PoolCli(cli);
        add("b");
        add("c");
    }

    @AfterEach
    void stop() throws IOException {
        server.close();
    }

    Path pathOf(String drive) {
        return folder.resolve(drive);
    }

    void add(String drive) {
        cli.run("drive add " + drive + " " + pathOf(drive));
    }

    String uri(String volume) {
        return cli.json("export create " + volume + " --any-host", Api.ExportView.class)
                .uris()
                .get("iscsi");
    }

    /** Creates a volume of 4 MiB, and fills its first MiB with noise from seed 1. */
    void create(String volume, String options) throws IOException {
        cli.run("volume create " + volume + " --size 4M " + options);
        write(volume, 0, 1);
    }

    /** Writes a MiB of noise. */
    void write(String volume, long offset, long seed) throws IOException {
        try (Mount mount = Mount.open(uri(volume))) {
            Noise.write(mount, offset, Noise.bytes(seed, MIB));
        }
    }

    byte[] read(String volume, long offset, int length) throws IOException {
        try (Mount mount = Mount.open(uri(volume))) {
            return Noise.read(mount, offset, length);
        }
    }

    void assertHolds(String volume, long offset, long seed) throws IOException {
        assertThat(Arrays.mismatch(read(volume, offset, MIB), Noise.bytes(seed, MIB)))
                .as("the first wrong byte of " + volume)
                .isEqualTo(-1);
    }

    void assertRefused(String command, String message) {
        Shell.Result result = cli.attempt(command);
        assertThat(result.output()).contains(message);
        assertThat(result.status()).isNotZero();
    }

    /** Stops the server, runs a script in the folder of the drives, and starts the server. */
    void restartAfter(String script) throws IOException {
        server.close();
        Shell.run("cd \"$1\"; " + script, folder);
        server.start();
    }

    /** Runs a command for a stopped server. */
    Shell.Result offline(String command) throws IOException {
        Path config = Files.writeString(
                folder.resolve("blocklane.yaml"), "store: {reserve: 8M, witness-dir: first.witness}\n");
        return cli.attempt(command + " --config=" + config);
    }
}
