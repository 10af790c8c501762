package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.verbs.MemoryFabric;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A server that cannot start says why in one line. */
class StartupFailureTest {
    @TempDir
    Path directory;

    static void assertRefuses(Shell.Result result, String... words) {
        assertRefuses(result, 1, words);
    }

    static void assertRefuses(Shell.Result result, int status, String... words) {
        assertThat(result.output()).hasLineCount(1).startsWith("blocklane: ").contains(words);
        assertThat(result.status()).isEqualTo(status);
    }

    @Test
    void aLockedDataDirectory() throws IOException {
        try (TestServer first = new TestServer(directory)) {
            assertRefuses(
                    Shell.attempt("bin/blocklane serve --data-dir \"$1\"", directory),
                    "another server is using",
                    "--data-dir");
        }
    }

    @Test
    void aConfigTypo() throws IOException {
        Path file = Files.writeString(directory.resolve("a.yaml"), "srp:\n  prot: 1\n");

        assertRefuses(Shell.attempt("bin/blocklane serve --config \"$1\"", file), 8, "a.yaml:2", "srp.port");
    }

    @Test
    void anApiOffLoopbackWithoutTls() throws IOException {
        Path file = Files.writeString(
                directory.resolve("a.yaml"), "iscsi.port: 0\nadmin:\n  listen: 192.0.2.77\nnvme.port: 0\n");

        assertRefuses(Shell.attempt("bin/blocklane serve --config \"$1\"", file), 8, "a.yaml:3", "needs TLS");
    }

    @Test
    void aDemandForRdmaOnAnAddressWithoutIt() throws IOException {
        Path file = Files.writeString(
                directory.resolve("a.yaml"),
                "listen: 192.0.2.77\nsrp: {enabled: true}\niscsi: {enabled: false}\nnvme: {enabled: false}\n");

        assertRefuses(Shell.attempt("bin/blocklane serve --config \"$1\"", file), "srp.enabled is true, but", "RDMA");
    }

    @Test
    void aFailureAfterThePortsAreOpen() {
        Shell.Result result = Shell.attempt(
                "NOTIFY_SOCKET=/nowhere PATH=/nowhere \"$JAVA_HOME/bin/java\" -Djava.library.path=cli/target/lib -jar cli/target/blocklane.jar serve --data-dir \"$1\" --admin-port 0 --iscsi-port 0 --srp-port 0 --nvme-port 0",
                directory);

        assertThat(result.output()).contains("systemd-notify");
        assertThat(result.status()).isOne();
    }

    @Test
    void aBusyAdminPort() throws IOException {
        try (ServerSocket squatter = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            assertThatThrownBy(() -> new TestServer(
                            directory,
                            new MemoryFabric(),
                            config -> config.with(Config.ADMIN_PORT, "" + squatter.getLocalPort())))
                    .hasMessageContaining("--admin-port");
        }
        new TestServer(directory).close();
    }
}
