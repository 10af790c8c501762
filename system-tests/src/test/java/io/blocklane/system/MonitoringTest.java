package io.blocklane.system;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.verbs.Tools;
import io.blocklane.system.cluster.TestCluster;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Status, metrics and health, against what really happens. */
class MonitoringTest extends VolumeContract {
    private static final String HOSTILE = "x\n\u001b[2j\"}<b>$(id)";

    private Http api() throws IOException {
        return Http.of(cli.dataDirectory());
    }

    @Test
    void statusHasEachConnectionWithItsRealTransportAndItsRates() throws IOException {
        cli.run("host create web --iqn iqn.test:web");
        cli.run("volume limit disk --iops 200");
        MountOptions web = MountOptions.defaults().withInitiatorName("iqn.test:web");
        Map<String, String> uris = cli.export("disk").uris();
        AtomicBoolean done = new AtomicBoolean();
        try (Mount srp = server.mount(uris.get("srp"), web);
                Mount iser = server.mount(uris.get("iser"), web);
                Mount tcp = server.mount(uris.get("iscsi"), web)) {
            CompletableFuture<Void> load = Background.start(() -> {
                while (!done.get()) {
                    Noise.read(iser, 0, 8192);
                }
            });
            Api.StatusView status = cli.json("status", Api.StatusView.class);
            assertThat(cli.run("status"))
                    .containsPattern("web +iqn.test:web +127.0.0.1 +iser +default +disk +\\d+ IOPS");
            done.set(true);
            load.join();

            assertThat(status.connections())
                    .extracting(Api.ConnectionView::transport)
                    .containsExactly("srp", "iser", "iscsi");
            assertThat(status.connections()).allSatisfy(connection -> {
                assertThat(connection.host()).isEqualTo("web");
                assertThat(connection.rates().read().iops() > 0)
                        .isEqualTo(connection.transport().equals("iser"));
            });
            Api.Rate reads = status.volumes().get("disk").read();
            assertThat(reads.iops()).isBetween(1L, 220L);
            assertThat(reads.bandwidth()).isBetween((reads.iops() - 2) * 8192, (reads.iops() + 2) * 8192);
            assertThat(status.rates().read()).isEqualTo(reads);
        }
    }

    @Test
    void aNameFromTheWireStaysTextAndARepeatedRefusalIsOneRow() throws IOException {
        String closed =
                cli.json("volume create closed --size 1M", Api.VolumeView.class).name();
        cli.run("host create web --iqn iqn.test:web");
        String uri = cli.json("export create " + closed + " --host web", Api.ExportView.class)
                .uris()
                .get("iscsi");
        try (LogCapture log = new LogCapture();
                RawIscsiInitiator welcome = new RawIscsiInitiator(
                        server.fabric, cli.export("disk").uris().get("iscsi"), HOSTILE)) {
            List<String> lines = log.lines();
            welcome.login();
            for (int i = 0; i < 2; i++) {
                try (RawIscsiInitiator unwelcome = new RawIscsiInitiator(server.fabric, uri, HOSTILE)) {
                    unwelcome.attemptLogin();
                }
            }
            String status = cli.run("status");

            assertThat(status)
                    .contains("test:x??[2j\"}<b>$(id)  127.0.0.1")
                    .containsPattern(" 2 +'iqn.*no host record matches it");
            assertThat(Stream.concat(lines.stream(), status.lines())).allMatch(line -> line.matches("[ -~]*"));
            assertThat(api().send("GET /metrics").body())
                    .doesNotContain("iqn.")
                    .contains("blocklane_refused_logins_total 2.0");
        }
    }

    @Test
    void theMetricsCountWhatWasDoneAndPromtoolTakesThemAndTheRules() throws IOException {
        try (Mount mount = server.mount(cli.export("disk").uris().get("srp"), MountOptions.defaults())) {
            Noise.write(mount, 0, Noise.bytes(1, 8192));
            Noise.write(mount, 8192, Noise.bytes(2, 8192));
            Noise.read(mount, 0, 512);
            mount.discard(0, 4096);
            cli.run("space --limit 1M");
            assertThatThrownBy(() -> Noise.write(mount, MIB, Noise.bytes(3, 2 * MIB)))
                    .hasMessageContaining("07/27/07");
            mount.discard(MIB, 2 * MIB);
            mount.flush();
        }
        String metrics = api().send("GET /metrics").body();
        String labels = ",transport=\"srp\",volume=\"disk\"} ";

        assertThat(metrics.lines())
                .contains(
                        "blocklane_io_operations_total{operation=\"read\"" + labels + "1.0",
                        "blocklane_io_bytes_total{operation=\"read\"" + labels + "512.0",
                        "blocklane_io_bytes_total{operation=\"discard\"" + labels + (4096.0 + 2 * MIB),
                        "blocklane_io_duration_seconds_count{operation=\"read\"" + labels + "1",
                        "blocklane_io_errors_total{cause=\"damaged\"" + labels + "0.0",
                        "blocklane_volume_live_bytes{volume=\"disk\"} 12288.0");
        assertThat(metrics)
                .containsPattern("cause=\"no_space\".*\"disk\"} [1-9]")
                .containsPattern("flush_duration_seconds_count [1-9]");
        cli.run("space --limit 0");
        cli.run("schedule create s --volume disk --every 1d --keep 1 --backup-to file://"
                + Files.createDirectory(directory.resolve("share")));
        await().atMost(Duration.ofMinutes(1)).until(() -> cli.volume("disk").lastBackup() != null);
        assertHasWhatIsDocumented(api().send("GET /metrics").body(), "(blocklane_(?!cluster)|jvm_)");
    }

    @Test
    void aNodesMetricsAndHealthFollowItsPeers() throws IOException {
        try (TestCluster cluster = new TestCluster(directory.resolve("cluster"))) {
            cluster.cli().run("volume create data --size 1M");
            cluster.awaitWhole();
            Http node = Http.of(cluster.dataOf("n1"));
            assertThat(node.send("GET /health").body()).contains("\"ok\"");

            cluster.stop("n3");
            await().atMost(TestCluster.PATIENCE)
                    .untilAsserted(
                            () -> assertThat(node.send("GET /metrics").body().lines())
                                    .contains(
                                            "blocklane_cluster_node_up{node=\"n2\"} 1.0",
                                            "blocklane_cluster_node_up{node=\"n3\"} 0.0",
                                            "blocklane_cluster_group_has_leader{group=\"1\"} 1.0",
                                            "blocklane_cluster_group_missing_replicas{group=\"1\"} 1.0",
                                            "blocklane_health_problem{problem=\"replica_missing\"} 1.0"));
            assertHasWhatIsDocumented(node.send("GET /metrics").body(), "blocklane_cluster_");

            cluster.stop("n2");
            await().atMost(TestCluster.PATIENCE)
                    .untilAsserted(
                            () -> assertThat(node.send("GET /health").body()).contains("no_quorum"));
            assertThat(node.send("GET /health").statusCode()).isEqualTo(503);
            assertThat(node.send("GET /health/live").statusCode()).isEqualTo(200);
        }
    }

    private void assertHasWhatIsDocumented(String metrics, String prefix) throws IOException {
        for (String file : List.of("conf/prometheus-alerts.yml", "docs/guides/monitoring.md")) {
            assertThat(Pattern.compile(prefix + "[a-z_]+[a-z]\\b")
                            .matcher(Files.readString(Shell.PROJECT.resolve(file)))
                            .results())
                    .isNotEmpty()
                    .allSatisfy(name -> assertThat(metrics).containsPattern("(?m)^(# TYPE )?" + name.group() + "\\b"));
        }
        Tools.requirePrograms("promtool");
        Shell.run(
                "promtool check metrics <$1; promtool check rules conf/prometheus-alerts.yml",
                Files.writeString(directory.resolve("metrics"), metrics));
    }

    @Test
    void namelessRefusalsFromOneAddressShareARow() throws IOException {
        for (int i = 0; i < 3; i++) {
            try (Socket socket = new Socket(
                    InetAddress.getLoopbackAddress(),
                    URI.create(cli.export("disk").uris().get("iscsi")).getPort())) {
                socket.getOutputStream().write(new byte[48]);
                assertThat(socket.getInputStream().read()).isEqualTo(-1);
            }
        }

        assertThat(cli.json("status", Api.StatusView.class).refusals())
                .extracting(Api.RefusalView::count)
                .containsExactly(3L);
    }

    @Test
    void aStopThatFailsInOnePartStillClosesTheStore() throws IOException {
        Path url = cli.dataDirectory().resolve("admin.url");
        Files.delete(url);
        Files.createDirectories(url.resolve("stuck"));

        assertThatThrownBy(server::close).isInstanceOf(IOException.class);
        assertThat(cli.run("check")).contains("consistent");
    }

    @Test
    void healthFollowsSpace() throws IOException {
        assertHealth(200, 200, "\"ok\"");
        write("disk", 0, Noise.bytes(1, 8 * MIB));
        cli.run("space --limit 10M --warn-percent 70");
        assertHealth(200, 200, "nearly_full");
        cli.run("space --limit 8M");
        assertHealth(503, 200, "\"full\"");
    }

    @Test
    void damageShowsAcrossARestartUntilAScrubFindsNone() throws IOException {
        write("disk", 0, Noise.bytes(1, 4096));
        // The block may be only in the journal and in memory so far.
        server.restart();
        Path slots = cli.dataDirectory().resolve("slots/0000");
        Files.write(slots, new byte[(int) Files.size(slots)], StandardOpenOption.WRITE);
        assertThatThrownBy(() -> read("disk", 0, 512)).hasMessageContaining("medium error");
        assertThat(api().send("GET /metrics").body())
                .contains("blocklane_checksum_failures_total 1.0", "{problem=\"damaged\"} 1.0");
        server.restart();
        assertHealth(200, 200, "damaged");
        cli.attempt("scrub start");
        assertHealth(200, 200, "damaged");

        write("disk", 0, Noise.bytes(2, 4096));
        cli.run("scrub start");
        server.restart();
        assertHealth(200, 200, "\"ok\"");
    }

    @Test
    void aFailedStoreFailsBothChecksAndOnlyATokenLearnsWhy() throws IOException {
        Files.createDirectory(cli.dataDirectory().resolve("slots/0000"));
        assertThatThrownBy(() -> write("disk", 0, Noise.bytes(1, 4096))).hasMessageContaining("02/04/03");

        assertHealth(503, 503, "\"failed\"");
        assertThat(api().with(null).send("GET /health").body()).doesNotContain("slots");
        Shell.Result status = cli.attempt("status");
        assertThat(status.output()).contains("FAILING", "slots/0000");
        assertThat(status.status()).isOne();
    }

    private void assertHealth(int ready, int live, String word) throws IOException {
        HttpResponse<String> health = api().with(null).send("GET /health");
        assertThat(health.body()).contains(word);
        assertThat(health.statusCode()).isEqualTo(ready);
        assertThat(api().with(null).send("HEAD /health").statusCode()).isEqualTo(ready);
        assertThat(api().with(null).send("GET /health/live").statusCode()).isEqualTo(live);
    }

    /** The cap holds the writes in the server, and no restart follows to take them again. */
    @Test
    void aStopAnswersTheCommandsUnderWay() throws IOException {
        cli.run("volume limit disk --iops 10");
        for (String uri : cli.export("disk").uris().keySet()) {
            try (Mount mount = server.mount(
                    cli.export("disk").uris().get(uri), MountOptions.defaults().withDeadline(Duration.ofSeconds(10)))) {
                List<CompletableFuture<Void>> writes = IntStream.range(0, 8)
                        .mapToObj(i -> mount.writeAsync(i * 4096L, ByteBuffer.wrap(Noise.bytes(i, 4096))))
                        .toList();
                writes.get(2).join();
                server.close();

                assertThat(writes).allSatisfy(write -> assertThat(write).succeedsWithin(Duration.ofSeconds(20)));
            }
            server.restart();
        }
    }
}
