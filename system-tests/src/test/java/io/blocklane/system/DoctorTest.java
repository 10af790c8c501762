package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code doctor}, on a configuration, a data directory and a running server. */
class DoctorTest {
    @TempDir
    Path root;

    private void put(String file, String content) throws IOException {
        Files.createDirectories(root.resolve(file).getParent());
        Files.writeString(root.resolve(file), content + "\n");
    }

    @Test
    void itFindsABusyPortAForeignAddressAndANewerStoreAndChangesNothing() throws IOException {
        try (ServerSocket squatter = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            put(
                    "a.yaml",
                    "store.map-cache: 900G\nlisten: 192.0.2.77\nsrp.enabled: false\niser.enabled: false\nadmin.port: "
                            + squatter.getLocalPort());
            put("data/FORMAT", "blocklane store format 99");

            Shell.Result result =
                    Cli.execute("doctor", "--config", root.resolve("a.yaml").toString());

            assertThat(result.output())
                    .contains(
                            "change `admin.port`",
                            "a.yaml:1: store.map-cache",
                            "does not have the address 192.0.2.77",
                            "Fix: run the newer version");
            assertThat(result.output()).containsPattern("lower it to \\d+M");
            assertThat(result.status()).isOne();
            assertThat(root.resolve("data").toFile().list()).containsExactly("FORMAT");
        }
    }

    @Test
    void itFindsANewerStoreOnANode() throws IOException {
        Cli.execute("cluster", "init", "--out=" + root, "n1=127.0.0.11", "n2=127.0.0.12", "n3=127.0.0.13");
        put("n1/data/groups/0/FORMAT", "blocklane store format 99");

        assertThat(Cli.execute("doctor", "--config=" + root.resolve("n1/blocklane.yaml"))
                        .output())
                .contains("Fix: run the newer version");
    }

    @Test
    void aRunningServersOwnPortsAreNoFault() throws IOException {
        try (TestServer server = new TestServer(root)) {
            assertThat(server.cli.run("doctor"))
                    .containsPattern("ok +Ports +the server listens on srp://")
                    .contains("loopback only");
        }
    }

    @Test
    void theFabricCheckReportsATransportThatFailsAndLeavesNothingBehind() throws IOException {
        // The command has no way into this server's RDMA, which is in memory.
        try (TestServer server = new TestServer(root)) {
            Shell.Result result = server.cli.attempt("doctor --fabric");

            assertThat(result.output())
                    .containsPattern("ok +iscsi://\\S+ +[1-9].* verified")
                    .containsPattern("(?i)fault +srp://");
            assertThat(result.status()).isOne();
            assertThat(server.cli.run("volume list") + server.cli.run("host list"))
                    .doesNotContain("doctor-");
        }
    }
}
