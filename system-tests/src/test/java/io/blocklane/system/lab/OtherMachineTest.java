package io.blocklane.system.lab;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.verbs.rdmacore.RdmaCore;
import io.blocklane.system.Background;
import io.blocklane.system.LogCapture;
import io.blocklane.system.Shell;
import io.blocklane.system.TestServer;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;

/** Linux on a second guest, against a server that listens as the README says. It runs last, since it deletes the RDMA devices. */
@InLab
@Order(Integer.MAX_VALUE)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class OtherMachineTest {
    private static final int PEER_TIMEOUT_SECONDS = 12;
    private static final int CHANNELS = 4;
    private static final String VERIFY =
            LinuxInitiatorTest.FIO + "--name=job --size=2M --bsrange=4k-256k --filename=$1 --offset=$2";

    private static TestServer server;
    private LogCapture log;

    @BeforeAll
    static void start(@TempDir Path directory) throws IOException {
        server = new TestServer(
                directory,
                RdmaCore.open(),
                config -> config.with(Config.LISTEN, List.of("127.0.0.1", Lab.ADDRESS))
                        .with(Config.SRP_PORT, "5565")
                        .with(Config.ISCSI_PORT, "3280")
                        .with(Config.PEER_TIMEOUT, "" + PEER_TIMEOUT_SECONDS));
    }

    @AfterAll
    static void stop() throws IOException {
        server.close();
    }

    @BeforeEach
    void captureLog() {
        log = new LogCapture();
    }

    @AfterEach
    void detach() {
        log.close();
        Shell.attempt("detach_srp; on_peer 'detach_srp; detach_iscsi; rm -f /etc/systemd/system/blocklane-srp-*'");
    }

    private static String onPeer(String script, Object... arguments) {
        return Shell.run(
                "on_peer \"$@\"",
                Stream.concat(Stream.of(script), Stream.of(arguments)).toArray());
    }

    private static String diskIn(String output) {
        return output.lines()
                .filter(line -> line.startsWith("/dev/"))
                .findFirst()
                .orElseThrow();
    }

    /** Pastes the printed commands there. */
    private static String attachOnPeer(String volume, String way) {
        return diskIn(onPeer(
                "start_iscsid; new_disks_after 1 bash -c \"$1\"",
                server.cli.run("export show " + volume + " --for " + way)));
    }

    @Test
    void thePrintedSrpCommandsStopAtARefusedLoginAndTheShownPortIdAdmitsThatHostAlone() {
        server.cli.run("host create other --iqn iqn.2026-12.test.lab:other");
        server.cli.run("volume create private --size 16M");
        server.cli.run("export create private --host other");
        String commands = server.cli.run("export show private --for srp");

        Shell.Result refused = Shell.attempt("on_peer 'bash -c \"$1\"' \"$1\"", commands);
        assertThat(refused.status()).isNotZero();
        assertThat(refused.output()).contains("No SRP login at " + Lab.ADDRESS, "blocklane status");
        assertThat(onPeer("ls /etc/systemd/system")).doesNotContain("blocklane-srp");

        String who = server.cli
                .json("status", Api.StatusView.class)
                .refusals()
                .get(0)
                .who();
        server.cli.run("host update other --srp-port-id " + who.replaceFirst("SRP port (\\w+) .*", "$1"));
        onPeer(VERIFY, attachOnPeer("private", "srp"), 0);
        // Pasting them again, as for a second LUN of the target, finds the path there already.
        onPeer("bash -c \"$1\"", commands);
        assertThat(Shell.attempt("bash -c \"$1\"", commands).output()).contains("No SRP login");
    }

    @Test
    void twoHostsWorkAtOnceAndTheirUnusedChannelsStayUp() throws InterruptedException {
        Api.SrpView srp = server.cli.serve("shared", "--size 16M").srp();
        String attach = "attach_srp 5565 $1 $2 1 ch_count=" + CHANNELS;
        List<String> lines = log.lines();
        String there = diskIn(onPeer(attach, srp.idExt(), srp.iocGuid()));
        String here = diskIn(Shell.run(attach, srp.idExt(), srp.iocGuid()));

        // Each guest has fewer CPUs than channels, so some channels never carry a command.
        CompletableFuture<Void> load = Background.start(() -> onPeer(VERIFY, there, "8M"));
        Shell.run(VERIFY, here, 0);
        load.join();
        TimeUnit.SECONDS.sleep(2 * PEER_TIMEOUT_SECONDS);

        assertThat(lines).filteredOn(line -> line.contains(":shared opened")).hasSize(2 * CHANNELS);
        assertThat(lines).noneMatch(line -> line.contains(":shared closed"));
        assertThat(log.warnings()).isEmpty();
    }

    @Test
    void theFabricCheckLoadsEachTransportAndLeavesNothingBehind() {
        String report = server.cli.run("doctor --fabric");

        assertThat(Stream.of("srp", "iser", "iscsi"))
                .allSatisfy(scheme -> assertThat(report)
                        .containsPattern("ok +" + scheme + "://" + Lab.ADDRESS + ":\\d+ +[1-9].* verified"));
        assertThat(report).contains("Device " + System.getenv("LAB_PROVIDER") + "0");
        assertThat(server.cli.run("volume list") + server.cli.run("host list")).doesNotContain("doctor-");
    }

    @Test
    @Order(Integer.MAX_VALUE)
    void hostsGetBackInAfterTheRdmaLinksAreDeletedAndAdded() {
        server.cli.serve("over-srp", "--size 16M");
        server.cli.serve("over-iser", "--size 16M");
        List<String> disks = List.of(attachOnPeer("over-srp", "srp"), attachOnPeer("over-iser", "iser"));
        disks.forEach(disk -> onPeer(VERIFY, disk, 0));

        // This blocks for as long as any process has one of the devices open.
        Shell.run("delete_rdma_links");
        await().atMost(Duration.ofMinutes(1))
                .untilAsserted(() -> assertThat(server.cli.attempt("status").output())
                        .contains("DEGRADED", "the portal srp://" + Lab.ADDRESS + ":5565 is down", "the portal iser://")
                        .doesNotContainPattern("Portals.*(srp|iser):"));
        Shell.run("add_rdma_links");

        disks.forEach(disk -> onPeer(VERIFY + " --verify_only", disk, 0));
        disks.forEach(disk -> onPeer(VERIFY, disk, "4M"));
        assertThat(server.cli.run("status")).containsPattern("Portals.*srp:.*iser:");
    }
}
