package io.blocklane.system.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.ClusterView;
import io.blocklane.system.Cli;
import io.blocklane.system.Shell;
import io.blocklane.system.disk.FaultyDisk;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.awaitility.core.ConditionFactory;

/**
 * Three nodes, or more for a benchmark, each a server process that a test can kill, freeze or put on a faulty disk. None runs until it is
 * started. The system property {@code blocklane.home} names another built checkout to run them from.
 */
class ProcessCluster implements AutoCloseable {
    static final List<String> NODES = List.of("n1", "n2", "n3");
    static final Duration PATIENCE = Duration.ofMinutes(2);
    /** The group of the first volume. */
    static final int GROUP = 1;
    /** What a node logs before it repairs a replica by its digests. */
    static final String DIVERGED = "differs from the majority";
    /**
     * Ratis closes a leader's log without waiting for the leader's thread, which is ending anyway and may then throw.
     */
    private static final String LEADER_OF_A_CLOSED_LOG =
            "Exception in thread \"\\S+-LeaderStateImpl\" .*SegmentedRaftLog is expected to be opened but it is CLOSED";

    /** The lower ones are {@link TestCluster}'s. */
    private static final AtomicInteger SUBNETS = new AtomicInteger(150);

    final Path folder;
    final List<String> founders;
    private final String subnet;
    private final Map<String, Process> processes = new ConcurrentHashMap<>();
    private final Map<String, List<String>> launchers = new HashMap<>();
    private final Map<String, FaultyDisk> disks = new HashMap<>();
    private final Map<String, Path> homes = new HashMap<>();
    private final HttpClient client;

    /**
     * On loopback addresses of its own.
     *
     * @param settings more lines for each node's configuration
     */
    ProcessCluster(Path folder, String... settings) throws IOException, GeneralSecurityException {
        this(nextSubnet(), folder, settings);
        startNodesQuickly();
    }

    static String nextSubnet() {
        return "127." + (1 + ProcessHandle.current().pid() % 250) + "." + SUBNETS.incrementAndGet() + ".";
    }

    /** Not for benchmarks. */
    final void startNodesQuickly() throws IOException, GeneralSecurityException {
        for (String node : NODES) {
            addLauncher(node, ClassArchive.launcher());
        }
    }

    ProcessCluster(String subnet, Path folder, String... settings) throws IOException, GeneralSecurityException {
        this(subnet, NODES, folder, settings);
    }

    /** Without folders for its nodes, which the caller writes. */
    ProcessCluster(Path folder, HttpClient client) {
        this.folder = folder;
        this.client = client;
        founders = NODES;
        subnet = nextSubnet();
    }

    ProcessCluster(String subnet, List<String> founders, Path folder, String... settings)
            throws IOException, GeneralSecurityException {
        this.founders = founders;
        this.subnet = subnet;
        this.folder = folder;
        Shell.Result init = Cli.execute(Stream.concat(
                        Stream.of("cluster", "init", "--out=" + folder),
                        founders.stream().map(node -> node + "=" + address(node)))
                .toArray(String[]::new));
        assertThat(init.status()).as(init.output()).isZero();
        for (String node : founders) {
            Files.write(folder.resolve(node + "/blocklane.yaml"), List.of(settings), StandardOpenOption.APPEND);
        }
        client = HttpClient.newBuilder()
                .version(HttpClient.Version.HTTP_1_1)
                .sslContext(trusting(folder.resolve("authority.pem")))
                .build();
    }

    static SSLContext trusting(Path authority) throws IOException, GeneralSecurityException {
        KeyStore trusted = KeyStore.getInstance(KeyStore.getDefaultType());
        trusted.load(null, null);
        try (InputStream pem = Files.newInputStream(authority)) {
            trusted.setCertificateEntry(
                    "cluster", CertificateFactory.getInstance("X.509").generateCertificate(pem));
        }
        TrustManagerFactory managers = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        managers.init(trusted);
        SSLContext tls = SSLContext.getInstance("TLS");
        tls.init(null, managers.getTrustManagers(), null);
        return tls;
    }

    static List<String> othersThan(String node) {
        return NODES.stream().filter(other -> !other.equals(node)).toList();
    }

    /** Polls often, and through the connection errors of nodes that have just restarted. */
    static ConditionFactory patiently(String goal) {
        return await(goal)
                .atMost(PATIENCE)
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(100))
                .ignoreException(CompletionException.class);
    }

    final String address(String node) {
        return subnet + node.substring(1);
    }

    Path dataOf(String node) {
        return folder.resolve(node + "/data");
    }

    /** All that the node has logged, in all its runs. */
    String log(String node) throws IOException {
        return Files.readString(folder.resolve(node + ".log"));
    }

    // Processes.

    /** @param command runs the rest of its arguments in its own process */
    final void addLauncher(String node, String... command) {
        launchers.computeIfAbsent(node, unused -> new ArrayList<>()).addAll(List.of(command));
    }

    void useFaultyDisks() throws IOException {
        for (String node : NODES) {
            disks.put(node, new FaultyDisk(folder.resolve(node)));
            addLauncher(node, disk(node).launcher());
        }
    }

    FaultyDisk disk(String node) {
        return disks.get(node);
    }

    /** Has all nodes start from that built release, with configurations that lack the keys it does not know. */
    void installRelease(Path home) throws IOException {
        for (String node : founders) {
            Path config = folder.resolve(node + "/blocklane.yaml");
            Files.writeString(config, Files.readString(config).replaceAll("(?m)^nvme: .*\n", ""));
            install(node, home);
        }
    }

    /** Has n1 start as a single server, and the others as nodes that join it. Returns the request that adopts n1. */
    Api.Adoption prepareAdoption() throws IOException {
        for (String node : NODES) {
            Path config = folder.resolve(node + "/blocklane.yaml");
            String own = '"' + node + "=" + address(node) + '"';
            String text = Files.readString(config);
            Files.writeString(
                    config,
                    node.equals("n1") ? text.replaceAll("(?m)^cluster:\n(  .*\n)+", "") : text.replace(", " + own, ""));
        }
        return new Api.Adoption(
                "n1",
                NODES.stream().map(node -> node + "=" + address(node)).toList(),
                null,
                Files.readString(folder.resolve("n1/node.pem")),
                Files.readString(folder.resolve("n1/node.key")),
                Files.readString(folder.resolve("authority.pem")));
    }

    /** From its next start, the node runs the build in that checkout. */
    void install(String node, Path home) {
        homes.put(node, home);
    }

    /** Runs a program on a node's machine, until it is killed under that name. Its errors go to a log. */
    Process launch(String name, String node, String... command) throws IOException {
        Process process = Shell.builder(
                        Stream.concat(launchers.getOrDefault(node, List.of()).stream(), Stream.of(command))
                                .toList())
                .redirectErrorStream(false)
                .redirectError(ProcessBuilder.Redirect.appendTo(
                        folder.resolve(name + ".log").toFile()))
                .start();
        assertThat(processes.put(name, process)).as("an earlier %s", name).isNull();
        return process;
    }

    /** Does not wait until it is ready. */
    void launchServer(String node) throws IOException {
        launch(
                node,
                node,
                homes.getOrDefault(node, Shell.HOME).resolve("bin/blocklane").toString(),
                "serve",
                "--config=" + folder.resolve(node + "/blocklane.yaml"));
    }

    void start(List<String> nodes) throws IOException {
        for (String node : nodes) {
            launchServer(node);
        }
        for (String node : nodes) {
            assertThat(processes.get(node).inputReader().lines().anyMatch(line -> line.startsWith("ready")))
                    .as("%s has started", node)
                    .isTrue();
        }
    }

    void start(String node) throws IOException {
        start(List.of(node));
    }

    long pid(String node) {
        return processes.get(node).pid();
    }

    void kill(List<String> nodes) {
        nodes.stream()
                .map(processes::remove)
                .map(Process::destroyForcibly)
                .toList()
                .forEach(process -> process.onExit().join());
    }

    void kill(String node) {
        kill(List.of(node));
    }

    /** With SIGTERM. */
    void stop(List<String> nodes) {
        List<Process> stopping = nodes.stream().map(processes::remove).toList();
        stopping.forEach(Process::destroy);
        try {
            stopping.forEach(process -> assertThat(process.onExit()
                            .orTimeout(1, TimeUnit.MINUTES)
                            .join()
                            .exitValue())
                    .isZero());
        } finally {
            stopping.forEach(Process::destroyForcibly);
        }
    }

    void freeze(String node) {
        Shell.run("kill -STOP $1", pid(node));
    }

    void thaw(String node) {
        Shell.run("kill -CONT $1", pid(node));
    }

    // The API.

    /** Over TLS, with the node's own token. In the body, ' stands for ". */
    HttpResponse<String> send(String node, String method, String path, String body, Duration timeout)
            throws IOException {
        String token = Files.readString(dataOf(node).resolve("admin.token")).strip();
        // On loopback, `cluster init` leaves TLS off for the API.
        String scheme = subnet.startsWith("127.") ? "http://" : "https://";
        return client.sendAsync(
                        HttpRequest.newBuilder(URI.create(scheme + address(node) + ":7460" + path))
                                .header("Authorization", "Bearer " + token)
                                .method(method, HttpRequest.BodyPublishers.ofString(body.replace('\'', '"')))
                                .timeout(timeout)
                                .build(),
                        HttpResponse.BodyHandlers.ofString())
                .join();
    }

    /** Fails unless the request succeeds. */
    <T> T call(String node, String method, String path, String body, Class<T> type) throws IOException {
        HttpResponse<String> response = send(node, method, "/v1" + path, body, PATIENCE);
        assertThat(response.statusCode()).as(response.body()).isEqualTo(200);
        return Api.JSON.readValue(response.body(), type);
    }

    /** Returns the URIs of all nodes. */
    List<String> serve(String volume, long size) throws IOException {
        awaitWhole();
        // On a busy machine the new group's first election can outlast the request, which is safe to repeat.
        String body = "{'name': '" + volume + "', 'replicas': 3, 'size': " + size + "}";
        patiently("the new volume").untilAsserted(() -> call("n1", "POST", "/volumes", body, Object.class));
        awaitWhole();
        return call("n2", "POST", "/exports", "{'volume': '" + volume + "', 'any_host': true}", Api.ExportView.class)
                .paths();
    }

    /** Nodes announce their NVMe portals only once the cluster's feature level has risen. */
    List<String> nvmePaths(String volume) {
        return patiently("the NVMe portals")
                .until(
                        () -> call("n2", "GET", "/exports/" + volume, "", Api.ExportView.class),
                        export -> export.nvmePaths().size() == export.paths().size())
                .nvmePaths();
    }

    /** Until every node has said for a while, which is longer than its reports are old, that all replicas work. */
    ClusterView awaitWhole() throws IOException {
        patiently("a whole cluster").during(Duration.ofSeconds(1)).untilAsserted(this::assertWhole);
        return view("n1");
    }

    void assertWhole() throws IOException {
        for (String node : founders) {
            assertThat(view(node).groups())
                    .as("as %s sees them", node)
                    .allMatch(group -> group.state() == ClusterView.GroupState.OK);
        }
    }

    ClusterView view(String node) throws IOException {
        return call(node, "GET", "/cluster", "", ClusterView.class);
    }

    /** A node's replica of the first volume, as another node sees it. */
    ClusterView.MemberView member(String node, String observer) throws IOException {
        return view(observer).groups().get(GROUP).members().stream()
                .filter(member -> member.node().equals(node))
                .findAny()
                .orElseThrow();
    }

    /** Of the first volume. */
    String leader() {
        return patiently("a leader").until(() -> view("n1").groups().get(GROUP).leader(), Objects::nonNull);
    }

    /** Has every replica of every group compute its digest. A replica that differs is repaired. */
    void awaitEqualDigests() {
        patiently("equal digests")
                .untilAsserted(() -> assertThat(call("n1", "POST", "/cluster/verifications", "{}", JsonNode.class)
                                .path("groups"))
                        .hasSizeGreaterThan(GROUP)
                        .allSatisfy(group -> {
                            assertThat(group.path("equal").asBoolean()).isTrue();
                            assertThat(group.path("digests"))
                                    .hasSameSizeAs(NODES)
                                    .containsOnly(group.at("/digests/n1"));
                        }));
    }

    /** Stops the nodes, and compares their data directories byte by byte. */
    void assertReplicasAreIdentical() throws IOException {
        ClusterView cluster = awaitWhole();
        patiently("replicas without lag")
                .during(Duration.ofSeconds(2))
                .until(() -> view("n1").groups().stream()
                        .flatMap(group -> group.members().stream())
                        .allMatch(member -> member.lag() == 0));
        stop(NODES);
        Replicas.assertIdentical(cluster, this::dataOf);
        for (String node : NODES) {
            assertThat(log(node).lines())
                    .as("the log of %s", node)
                    .filteredOn(line -> line.contains("a bug") || line.contains("Exception in thread"))
                    .filteredOn(line -> !line.matches(LEADER_OF_A_CLOSED_LOG))
                    .isEmpty();
        }
    }

    @Override
    public void close() {
        kill(List.copyOf(processes.keySet()));
    }
}
