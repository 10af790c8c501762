package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.MountOptions;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.verbs.MemoryFabric;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** RDMA devices that come and go under a running server. The lab does the same to real ones. */
class RdmaListenersTest {
    private static final InetAddress CARD = new InetSocketAddress("192.0.2.1", 0).getAddress();

    private final MemoryFabric fabric = new MemoryFabric();

    @TempDir
    Path directory;

    private TestServer server;

    /** TCP is off, since this machine does not have the card's address. */
    private void start(String... listen) throws IOException {
        server = new TestServer(
                directory,
                fabric,
                config -> config.with(Config.LISTEN, List.of(listen))
                        .with(Config.ISCSI, "false")
                        .with(Config.NVME, "false")
                        .with(Config.SRP_PORT, "5555")
                        .with(Config.ISCSI_PORT, "3260"));
        server.cli.serve("disk", "--size 1M");
    }

    @AfterEach
    void stop() throws IOException {
        server.close();
    }

    private Api.StatusView status() throws IOException {
        return Api.JSON.readValue(server.cli.attempt("status --json").output(), Api.StatusView.class);
    }

    private void awaitLoginsAtTheCard() {
        String target = server.cli.export("disk").iqn();
        for (String portal : List.of("srp://192.0.2.1:5555", "iser://192.0.2.1:3260")) {
            await().atMost(Duration.ofMinutes(1))
                    .ignoreExceptions()
                    .untilAsserted(() -> server.mount(portal + "/" + target + "/0", MountOptions.defaults())
                            .close());
        }
    }

    @Test
    void loopbackDoesNotTakeThePortFromTheCard() throws IOException {
        fabric.addDevice(CARD);
        start("127.0.0.1", "192.0.2.1");

        assertThat(status().portals()).containsExactly("srp://192.0.2.1:5555", "iser://192.0.2.1:3260");
        awaitLoginsAtTheCard();
    }

    @Test
    void anAddressWhoseDeviceComesLateIsNotListedUntilItServes() throws IOException {
        start("127.0.0.1", "192.0.2.1");
        assertThat(status().portals()).noneMatch(portal -> portal.contains("192.0.2.1"));

        fabric.addDevice(CARD);

        awaitLoginsAtTheCard();
    }

    @Test
    void healthNamesARemovedDeviceUntilItIsBack() throws IOException {
        fabric.addDevice(CARD);
        start("192.0.2.1");

        fabric.removeDevice(CARD);
        await().atMost(Duration.ofMinutes(1)).until(() -> status().portals().isEmpty());
        assertThat(status().health().problems())
                .extracting(Api.Problem::code)
                .containsExactly(Api.ProblemCode.PORTAL_DOWN);

        fabric.addDevice(CARD);
        awaitLoginsAtTheCard();
        await().until(() -> status().health().problems().isEmpty());
    }

    @Test
    void aListenerIsRenewedAfterABondsFailover() throws IOException {
        fabric.addDevice(CARD);
        start("192.0.2.1");

        fabric.orphanListeners(CARD);

        awaitLoginsAtTheCard();
    }

    @Test
    void aPathKeepsItsNumberWhileAnotherIsDown() throws IOException {
        fabric.addDevice(CARD);
        fabric.addDevice(InetAddress.getByName("192.0.2.2"));
        start("192.0.2.1", "192.0.2.2");

        fabric.removeDevice(CARD);
        await().atMost(Duration.ofMinutes(1)).until(() -> status().portals().size() == 2);

        assertThat(server.cli.run("export show disk --for srp"))
                .contains("dest=192.0.2.2:5555", "initiator_ext=1", "-1.service");
    }

    @Test
    void aServerOnAnyAddressStartsBeforeItsCardHasOne() throws IOException {
        server = new TestServer(
                directory,
                fabric,
                config -> config.with(Config.LISTEN, "0.0.0.0")
                        .with(Config.ISCSI, "false")
                        .with(Config.NVME, "false")
                        .with(Config.SRP, "true"));
        assertThat(status().notices()).singleElement().asString().contains("no RDMA device has an IP address");

        fabric.addDevice(InetAddress.getByName("0.0.0.0"));

        await().atMost(Duration.ofMinutes(1)).until(() -> !status().portals().isEmpty());
    }
}
