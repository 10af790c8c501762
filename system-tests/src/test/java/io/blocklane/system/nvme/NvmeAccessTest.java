package io.blocklane.system.nvme;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.proto.nvme.Admin;
import io.blocklane.internal.proto.nvme.Fabrics;
import io.blocklane.internal.proto.nvme.Identify;
import io.blocklane.internal.proto.nvme.Io;
import io.blocklane.internal.proto.nvme.LogPage;
import io.blocklane.internal.proto.nvme.Sqe;
import io.blocklane.internal.proto.nvme.Status;
import io.blocklane.internal.proto.nvme.TcpPdu;
import io.blocklane.internal.proto.nvme.auth.AuthenticationException;
import io.blocklane.internal.proto.nvme.auth.DhchapKeys;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.verbs.MemoryFabric;
import io.blocklane.system.TargetContract;
import io.blocklane.system.TestServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Who may use what over NVMe, and that no protocol is a way round another's authentication. */
class NvmeAccessTest extends TargetContract {
    @Override
    protected String scheme() {
        return "nvme-tcp";
    }

    /** Creates a host and a volume of that name, which only this host may use. */
    private Map<String, String> reserveFor(String name, String hostOptions) {
        server.cli.run("host create " + name + " " + hostOptions);
        server.cli.run("volume create " + name + " --size 1M");
        return server.cli
                .json("export create " + name + " --host " + name, Api.ExportView.class)
                .uris();
    }

    private static MountOptions as(String name) {
        return MountOptions.defaults().withInitiatorName(name);
    }

    private void assertRefused(String target, MountOptions options, String reason) {
        assertThatThrownBy(() -> server.mount(target, options).close()).hasMessageContaining("refused the login");
        await().untilAsserted(() -> assertThat(log.warnings()).last().asString().contains(reason));
    }

    @ParameterizedTest
    @ValueSource(strings = {"nvme-tcp", "nvme-rdma"})
    void onlyTheRightKeysOpenAVolume(String transport) throws IOException {
        String nqn = "nqn.2026-12.test:" + transport.toUpperCase(Locale.ROOT);
        String target = reserveFor(
                        transport,
                        "--nqn " + nqn + " " + TestKeys.option(server.cli, TestKeys.HOST, TestKeys.CONTROLLER))
                .get(transport);
        server.mount(target, as(nqn).withDhchap(TestKeys.HOST)).close();
        server.mount(target, as(nqn).withMutualDhchap(TestKeys.HOST, TestKeys.CONTROLLER))
                .close();
        assertRefused(target, as(nqn), "it did not authenticate");
        assertRefused(target, as(nqn).withDhchap(TestKeys.WRONG), "key is not the one in its host record");
        assertRefused(
                target, as(nqn).withMutualDhchap(TestKeys.HOST, TestKeys.WRONG), "expects another controller key");
        assertRefused(target, as("nqn.2026-12.test:stranger").withDhchap(TestKeys.HOST), "no host record matches it");
        assertThat(server.cli.run("host show " + transport + " --json")
                        + server.cli.run("export show " + transport)
                        + log.warnings())
                .doesNotContain("DHHC");
    }

    /** Linux waits for minutes if an RDMA connection is closed under a command of the authentication. */
    @Test
    void aHostThatRejectsTheControllersKeyIsAnsweredForAMomentAndThenDisconnected() throws IOException {
        String nqn = "nqn.2026-12.test:doubter";
        String target = reserveFor(
                        "doubter",
                        "--nqn " + nqn + " " + TestKeys.option(server.cli, TestKeys.HOST, TestKeys.CONTROLLER))
                .get("nvme-tcp");
        try (RawNvmeHost host = new RawNvmeHost(target, nqn, TcpPdu.Framing.PLAIN)) {
            host.connect(0).expect(Status.SUCCESS);

            assertThatThrownBy(() -> host.authenticate(new DhchapKeys(TestKeys.HOST, TestKeys.WRONG)))
                    .hasMessageContaining("did not prove");

            host.admin.run(RawNvmeHost.configuration(0), 0);
            await().until(() -> server.connections() == 0);
        }
    }

    @Test
    void aHostThatWantsProofRefusesATargetThatGivesNone() {
        assertThatThrownBy(() ->
                        server.mount(uri, MountOptions.defaults().withMutualDhchap(TestKeys.HOST, TestKeys.CONTROLLER)))
                .hasMessageContaining("it does not authenticate");
        assertThatThrownBy(() -> server.mount(
                        uri, MountOptions.defaults().withMutualChap("a", "initiator-secret", "b", "target-secret")))
                .hasMessageContaining("NVMe has no CHAP");
    }

    @Test
    void aQueueTakesNoCommandBeforeItsHostHasAuthenticated() throws IOException {
        String target = reserveFor(
                        "eager", "--nqn nqn.2026-12.test:eager " + TestKeys.option(server.cli, TestKeys.HOST))
                .get(scheme());
        try (RawNvmeHost host = new RawNvmeHost(target, "nqn.2026-12.test:eager", TcpPdu.Framing.PLAIN)) {
            assertThat(Fabrics.Connect.RESULT_MUST_AUTHENTICATE.in(
                            host.connect(0).expect(Status.SUCCESS).result()))
                    .isOne();
            host.admin.run(RawNvmeHost.configuration(1), 0).expect(Status.AUTHENTICATION_REQUIRED);
            host.admin.run(Sqe.of(Admin.IDENTIFY, 1), Identify.SIZE).expect(Status.AUTHENTICATION_REQUIRED);
            host.open()
                    .run(RawNvmeHost.connectCommand(1, 8, 0), host.connectData("nqn.2026-12.test:eager"))
                    .expect(Status.CONTROLLER_GONE);
        }
    }

    @Test
    void aConnectWithoutTheKeyDoesNotKeepAControllerAlive() throws IOException, AuthenticationException {
        String nqn = "nqn.2026-12.test:idle";
        String target = reserveFor("idle", "--nqn " + nqn + " " + TestKeys.option(server.cli, TestKeys.HOST))
                .get(scheme());
        try (RawNvmeHost host = new RawNvmeHost(target, nqn, TcpPdu.Framing.PLAIN)) {
            host.connect(0).expect(Status.SUCCESS);
            host.authenticate(new DhchapKeys(TestKeys.HOST, null));
            host.admin.run(RawNvmeHost.configuration(1), 0).expect(Status.SUCCESS);
            host.setFeature(Admin.Feature.KEEP_ALIVE_TIMER, 1000);
            await().pollInterval(Duration.ofMillis(100)).untilAsserted(() -> {
                try (RawNvmeQueue stranger = host.open()) {
                    stranger.run(RawNvmeHost.connectCommand(1, 8, 0), host.connectData(nqn));
                }
                assertThat(log.warnings()).anyMatch(line -> line.contains("no keep-alive for 1000 ms"));
            });
        }
    }

    @Test
    void changingProtocolIsNoWayRoundAuthentication() throws IOException {
        String chap = server.cli.chapFile("user=a\nsecret=initiator-secret");
        Map<String, String> uris = reserveFor("strict", "--iqn iqn.2026-12.test:strict " + chap);
        MountOptions strict = as("iqn.2026-12.test:strict");
        assertRefused(uris.get("nvme-tcp"), strict, "requires CHAP, which NVMe does not have");
        assertRefused(uris.get("nvme-rdma"), strict, "requires CHAP, which NVMe does not have");
        assertThat(Mount.discover("nvme+tcp://" + URI.create(uri).getAuthority(), strict))
                .isEmpty();

        server.cli.run("host update strict --clear chap " + TestKeys.option(server.cli, TestKeys.HOST));
        assertRefused(uris.get("iscsi"), strict, "requires DH-HMAC-CHAP, which iSCSI does not have");
        assertRefused(uris.get("srp"), strict, "requires DH-HMAC-CHAP, which SRP does not have");
        server.mount(uris.get("nvme-tcp"), strict.withDhchap(TestKeys.HOST)).close();
        assertThat(server.cli.run("export show strict"))
                .contains("# nvme-tcp:", "withDhchap(")
                .doesNotContain("iscsiadm");
    }

    @Test
    void discoveryShowsAHostOnlyWhatItMayUseAndTellsItOfChanges() throws IOException {
        String own = reserveFor("seeker", "--nqn nqn.2026-12.test:seeker").get(scheme());
        String portal = "nvme+tcp://" + URI.create(uri).getAuthority();
        assertThat(Mount.discover(portal, as("nqn.2026-12.test:seeker"))).contains(uri, own);
        assertThat(Mount.discover(portal, as("nqn.2026-12.test:stranger")))
                .contains(uri)
                .doesNotContain(own);
        try (RawNvmeHost host =
                RawNvmeHost.discovering(uri, "nqn.2026-12.test:seeker").enable(0)) {
            host.setFeature(Admin.Feature.EVENT_CONFIGURATION, -1);
            ByteBuffer before = host.log(LogPage.DISCOVERY, 0, 16);
            server.cli.run("export delete seeker");
            assertThat(host.nextEvent()).isEqualTo(LogPage.DISCOVERY);
            ByteBuffer after = host.log(LogPage.DISCOVERY, 0, 16);
            assertThat(LogPage.Discovery.RECORDS.get(after)).isEqualTo(LogPage.Discovery.RECORDS.get(before) - 1);
            assertThat(LogPage.Discovery.GENERATION.get(after)).isGreaterThan(LogPage.Discovery.GENERATION.get(before));
        }
    }

    @Test
    void aChangeOfRightsTakesEffectBeforeItsCommandReturns() throws IOException {
        String target = reserveFor("demoted", "--nqn nqn.2026-12.test:demoted").get(scheme());
        try (RawNvmeHost host = new RawNvmeHost(target, "nqn.2026-12.test:demoted", TcpPdu.Framing.PLAIN).enable(0)) {
            RawNvmeQueue io = host.ioQueue(1);
            server.cli.run("export create demoted --host demoted --read-only");
            io.run(RawNvmeHost.range(Io.WRITE_ZEROES, 0, 1), 0).expect(Status.NAMESPACE_WRITE_PROTECTED);
            RawNvmeHost.reserve(io, Io.RESERVATION_REGISTER, Io.Reservation.REGISTER, 0, 1)
                    .expect(Status.NAMESPACE_WRITE_PROTECTED);
            assertThat(Identify.Namespace.WRITE_PROTECTED.isSet(host.identify(Identify.NAMESPACE, 1)))
                    .isTrue();
            server.cli.run("host update demoted " + TestKeys.option(server.cli, TestKeys.HOST));
            io.awaitClosed();
        }
    }

    @Test
    void twoHostsCannotShareAnNqn() {
        server.cli.run("host create first --iqn iqn.2026-12.test:first");
        assertThat(server.cli
                        .attempt("host create second --nqn NQN.2026-12.test:first")
                        .output())
                .contains("host 'first' already has that");
        assertThat(server.cli.attempt("host create second --nqn first").output())
                .contains("/etc/nvme/hostnqn");
    }

    @Test
    void aFenceReachesARailOfAnotherHostRecordOrFails() throws IOException {
        String target = reserveFor("rail2", "--network 127.0.0.2").get(scheme());
        server.cli.run("host create rail3 --network 127.0.0.3");
        server.cli.run("export create rail2 --host rail3 --read-only");
        try (RawNvmeHost lost = railFrom("127.0.0.2", target);
                RawNvmeHost other = railFrom("127.0.0.3", target)) {
            RawNvmeQueue io = lost.ioQueue(1);
            other.admin.run(Sqe.of(Admin.FENCE, 1), 0).expect(Status.NAMESPACE_WRITE_PROTECTED);
            RawNvmeHost.read(io, 0, 1);
            server.cli.run("export create rail2 --host rail3");
            other.admin.run(Sqe.of(Admin.FENCE, 1), 0).expect(Status.SUCCESS);
            io.awaitClosed();
        }
    }

    private static RawNvmeHost railFrom(String address, String target) throws IOException {
        return new RawNvmeHost(target, "nqn.2026-12.test:rails", TcpPdu.Framing.PLAIN, InetAddress.getByName(address))
                .enable(0);
    }

    @ParameterizedTest
    @ValueSource(strings = {"nqn.2026-12.test:stranger", "nqn.2026-12.test:keyed"})
    void discoveriesWithoutAKeyDoNotUseUpTheConnections(String name, @TempDir Path folder) throws IOException {
        List<RawNvmeHost> idle = new ArrayList<>();
        try (TestServer small = new TestServer(
                folder,
                new MemoryFabric(),
                config -> config.with(Config.MAX_CONNECTIONS, "8").with(Config.NVME_OPEN_DISCOVERY, "true"))) {
            small.cli.run(
                    "host create keyed --nqn nqn.2026-12.test:keyed " + TestKeys.option(small.cli, TestKeys.HOST));
            small.cli.run("volume create keyed --size 1M");
            String target = small.cli
                    .json("export create keyed --host keyed", Api.ExportView.class)
                    .uris()
                    .get(scheme());
            for (int i = 0; i < 16; i++) {
                idle.add(RawNvmeHost.discovering(target, name).enable(0));
            }
            assertThat(LogPage.Discovery.RECORDS.get(idle.get(0).log(LogPage.DISCOVERY, 0, 64 * 1024)))
                    .isEqualTo(name.endsWith("keyed") ? 1 : 0);
            small.mount(target, as("nqn.2026-12.test:keyed").withDhchap(TestKeys.HOST))
                    .close();
        } finally {
            for (RawNvmeHost host : idle) {
                host.close();
            }
        }
    }
}
