package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.client.Mount;
import io.blocklane.internal.api.Api;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** A server of its own for each test, with a 64 MiB volume {@code disk}. */
abstract class VolumeContract {
    static final int MIB = 1 << 20;

    @TempDir
    Path directory;

    TestServer server;
    Cli cli;

    @BeforeEach
    void start() throws IOException {
        server = new TestServer(directory.resolve("data"));
        cli = server.cli;
        cli.serve("disk", "--size 64M --write-back");
    }

    @AfterEach
    void stop() throws IOException {
        server.close();
    }

    Mount mount(String name) throws IOException {
        return Mount.open(cli.json("export create " + name + " --any-host", Api.ExportView.class)
                .uris()
                .get("iscsi"));
    }

    void write(String name, long offset, byte[] data) throws IOException {
        try (Mount mount = mount(name)) {
            Noise.write(mount, offset, data);
        }
    }

    byte[] read(String name, long offset, int length) throws IOException {
        try (Mount mount = mount(name)) {
            return Noise.read(mount, offset, length);
        }
    }

    Api.SpaceView space() {
        return cli.json("space", Api.SpaceView.class);
    }

    void assertRefused(String command, int status, String message) {
        Shell.Result result = cli.attempt(command);
        assertThat(result.output()).hasLineCount(1).contains(message);
        assertThat(result.status()).isEqualTo(status);
    }
}
