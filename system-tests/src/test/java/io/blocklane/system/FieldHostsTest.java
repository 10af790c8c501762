package io.blocklane.system;

import static io.blocklane.system.RawIscsiInitiator.iqn;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.client.internal.session.Direction;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.proto.iscsi.LoginPdu;
import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.verbs.MemoryFabric;
import io.blocklane.internal.verbs.RdmaException;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Hosts behind NAT, hosts that were cloned, and hosts that take more than their share. */
class FieldHostsTest {
    private final LogCapture log = new LogCapture();

    @TempDir
    Path directory;

    private final MemoryFabric fabric = new MemoryFabric();
    private TestServer server;
    private Cli cli;
    private Map<String, String> uris;

    private void start(UnaryOperator<Config> settings) throws IOException {
        server = new TestServer(directory, fabric, settings);
        cli = server.cli;
        uris = cli.serve("disk", "--size 64M").uris();
    }

    @AfterEach
    void stop() throws IOException {
        log.close();
        server.close();
    }

    private RawIscsiInitiator connect(String host) throws IOException {
        return new RawIscsiInitiator(fabric, uris.get("iscsi"), host);
    }

    private Api.StatusView status() throws IOException {
        return Api.JSON.readValue(cli.attempt("status --json").output(), Api.StatusView.class);
    }

    @Test
    void discoveryAndThePrintedCommandsNameTheAdvertisedAddress() throws IOException {
        start(config -> config.with(Config.ADVERTISE, "192.0.2.9:13260"));

        Api.StatusView status = status();
        String inner = status.portals().stream()
                .filter(portal -> portal.startsWith("iscsi:"))
                .findAny()
                .orElseThrow();
        try (RawIscsiInitiator host = new RawIscsiInitiator(fabric, inner + "/iqn.any/0", "a").loginForDiscovery()) {
            assertThat(host.sendTargets())
                    .singleElement()
                    .asString()
                    .contains("TargetAddress=192.0.2.9:13260")
                    .doesNotContain("127.0.0.1");
        }
        assertThat(cli.run("export show disk --for iscsi"))
                .contains("192.0.2.9:13260")
                .doesNotContain("127.0.0.1");
    }

    private void requireChapOfAlice() {
        cli.run("host create alice --iqn " + iqn("alice") + " " + cli.chapFile("user=alice\nsecret=twelve-letters"));
        cli.run("volume create private --size 1M");
        cli.run("export create private --host alice");
    }

    @Test
    void aDiscoveryWithoutChapIsRefusedAndTheLogNamesItAndTheSetting() throws IOException {
        start(UnaryOperator.identity());
        requireChapOfAlice();

        try (RawIscsiInitiator host = connect("alice")) {
            Pdu request = RawIscsiInitiator.loginRequest(LoginPdu.OPERATIONAL, LoginPdu.FULL_FEATURE);
            byte[] keys = RawIscsiInitiator.text("InitiatorName=" + iqn("alice"), "SessionType=Discovery");
            assertThat(host.exchange(request, keys).loginStatus()).isNotZero();
        }
        assertThat(log.warnings()).singleElement().asString().contains("the discovery", "iscsi.open-discovery");
    }

    @Test
    void openDiscoveryListsTheHostsTargetsButALoginStillNeedsChap() throws IOException {
        start(config -> config.with(Config.OPEN_DISCOVERY, "true"));
        requireChapOfAlice();

        try (RawIscsiInitiator discovery = connect("alice").loginForDiscovery();
                RawIscsiInitiator session = new RawIscsiInitiator(
                        fabric, cli.export("private").uris().get("iscsi"), "alice")) {
            assertThat(discovery.sendTargets()).singleElement().asString().contains(":private");
            assertThat(session.attemptLogin().loginStatus()).isNotZero();
        }
    }

    @Test
    void twoMachinesWithOneNameAreReportedWithBothAddresses() throws IOException {
        start(UnaryOperator.identity());

        try (TcpProxy elsewhere = new TcpProxy(uris.get("iscsi"), InetAddress.getByName("127.0.0.2"));
                RawIscsiInitiator original = connect("clone").login();
                RawIscsiInitiator clone = new RawIscsiInitiator(fabric, elsewhere.uri, "clone").login();
                RawIscsiInitiator originalAgain = connect("clone").login()) {
            Api.StatusView status = status();

            assertThat(status.warnings()).singleElement().asString().contains(iqn("clone"), "127.0.0.1", "127.0.0.2");
            assertThat(status.health().problems())
                    .extracting(Api.Problem::code)
                    .containsExactly(Api.ProblemCode.SHARED_INITIATOR_NAME);
            assertThat(log.warnings()).anyMatch(line -> line.contains("127.0.0.1") && line.contains("127.0.0.2"));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"iscsi", "iser", "srp"})
    void oneHostCannotTakeEveryConnection(String scheme) throws IOException {
        start(config -> config.with(Config.MAX_CONNECTIONS, "4"));
        MountOptions greedy = MountOptions.defaults().withInitiatorName(iqn("greedy"));

        try (Mount first = server.mount(uris.get(scheme), greedy);
                Mount second = server.mount(uris.get(scheme), greedy);
                Mount third = server.mount(uris.get(scheme), greedy)) {
            assertThatThrownBy(() -> server.mount(uris.get(scheme), greedy)).isInstanceOf(IOException.class);
            assertThat(log.warnings()).anyMatch(line -> line.contains("limits.max-connections-per-host"));
            await().until(() -> server.connections() == 3);

            try (Mount other = server.mount(uris.get(scheme), MountOptions.defaults())) {
                assertThat(status().health().problems())
                        .extracting(Api.Problem::code)
                        .containsExactly(Api.ProblemCode.CONNECTION_LIMIT);
            }
        }
    }

    /** The capped reads would fill the connection's buffer many times over, and need half a minute. */
    @ParameterizedTest
    @ValueSource(strings = {"iscsi", "iser"})
    void aCapDelaysNoOtherVolumeOfTheConnection(String scheme) throws IOException {
        start(UnaryOperator.identity());
        cli.run("volume create free --size 1M");
        cli.run("export create free --any-host --target disk");
        cli.run("volume limit disk --bandwidth 1M");
        int capped = 32;

        try (RawIscsiInitiator host = new RawIscsiInitiator(fabric, uris.get(scheme), "a").login()) {
            host.useLun(1);
            host.run(Cdb.of(Opcode.TEST_UNIT_READY));
            host.useLun(0);
            for (int i = 0; i < capped; i++) {
                host.start(Cdb.of(Opcode.READ_16).withCount(2048), Direction.IN, new byte[1 << 20]);
            }
            host.useLun(1);
            host.start(Cdb.of(Opcode.READ_16).withCount(512), Direction.IN, new byte[1 << 18]);

            int answeredBefore = 0;
            while (host.finish().good().length == 1 << 20) {
                answeredBefore++;
            }
            assertThat(answeredBefore).isLessThan(capped / 4);
        }
    }

    /** On iWARP every Linux host sends a port id whose GUID is zero. */
    @Test
    void hostsWithoutAnSrpPortIdAreToldApartByTheirAddresses() throws IOException {
        fabric.addDevice(InetAddress.getByName("192.0.2.100"));
        start(config -> config.with(Config.LISTEN, "192.0.2.100")
                .with(Config.ISCSI, "false")
                .with(Config.NVME, "false"));
        cli.run("volume create private --size 1M");
        fabric.connectFrom(InetAddress.getByName("192.0.2.1"));

        try (RawSrpInitiator one = new RawSrpInitiator(fabric, uris.get("srp"), 0, false).ready()) {
            cli.run("host create one --srp-port-id "
                    + status().connections().get(0).initiator());
            String restricted = cli.json("export create private --host one", Api.ExportView.class)
                    .uris()
                    .get("srp");
            new RawSrpInitiator(fabric, restricted, 0, false).close();

            fabric.connectFrom(InetAddress.getByName("192.0.2.2"));
            try (RawSrpInitiator other = new RawSrpInitiator(fabric, uris.get("srp"), 0, false).ready()) {
                assertThat(one.exchange(one.command(Cdb.of(Opcode.TEST_UNIT_READY)))
                                .status())
                        .isZero();
            }
            assertThatThrownBy(() -> new RawSrpInitiator(fabric, restricted, 0, false))
                    .isInstanceOf(RdmaException.Rejected.class);
        }
        assertThat(cli.attempt("host create all --srp-port-id " + "0".repeat(32))
                        .status())
                .isEqualTo(2);
    }

    /** Each of these reads holds a quarter of the connection's buffer for twenty seconds. */
    @Test
    void longCommandsOnManyCappedVolumesLeaveBuffersForTheOthers() throws IOException {
        start(UnaryOperator.identity());
        int cappedLuns = 5;
        for (int lun = 1; lun <= cappedLuns; lun++) {
            cli.run("volume create v" + lun + " --size 64M");
            cli.run("volume limit v" + lun + " --bandwidth 1M");
            cli.run("export create v" + lun + " --any-host --target disk");
        }

        try (RawIscsiInitiator host = connect("a").login()) {
            for (int lun = 1; lun <= cappedLuns; lun++) {
                host.useLun(lun);
                host.run(Cdb.of(Opcode.TEST_UNIT_READY));
            }
            for (int lun = 1; lun <= cappedLuns; lun++) {
                host.useLun(lun);
                host.start(Cdb.of(Opcode.READ_16).withCount(40_000), Direction.IN, new byte[40_000 * 512]);
            }
            host.useLun(0);

            assertThat(host.read(0, 1 << 20).good().length)
                    .as("the length of the first answer")
                    .isEqualTo(1 << 20);
        }
    }
}
