package io.blocklane.system.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.target.admin.Api;
import io.blocklane.internal.target.cluster.ClusterView;
import io.blocklane.system.Cli;
import io.blocklane.system.Shell;
import java.io.IOException;
import java.io.InputStream;
import java.net.NetworkInterface;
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
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/**
 * Server processes, each in a network namespace of its own, on one bridge. It runs only inside the private network that
 * {@code run_on_rack} makes.
 */
final class Rack implements AutoCloseable {
    static final List<String> NODES = List.of("n1", "n2", "n3");
    static final Duration PATIENCE = Duration.ofMinutes(3);

    final Path folder;
    private final Map<String, Process> processes = new ConcurrentHashMap<>();
    private final HttpClient client;

    /** @param settings more lines for each node's configuration */
    Rack(Path folder, String... settings) throws IOException, GeneralSecurityException {
        assertThat(NetworkInterface.networkInterfaces()
                        .allMatch(device -> device.getName().equals("lo")))
                .as("this is a private network")
                .isTrue();
        this.folder = folder;
        Shell.run("ip link add rack type bridge; ip addr add 192.0.2.100/24 dev rack; ip link set rack up");
        Cli.execute(Stream.concat(
                        Stream.of("cluster", "init", "--out=" + folder),
                        NODES.stream().map(node -> node + "=" + address(node)))
                .toArray(String[]::new));
        for (String node : NODES) {
            plugIn(node);
            Files.write(folder.resolve(node + "/blocklane.yaml"), List.of(settings), StandardOpenOption.APPEND);
        }
        client = HttpClient.newBuilder()
                .sslContext(trusting(folder.resolve("authority.pem")))
                .build();
        start(NODES);
    }

    private static SSLContext trusting(Path authority) throws IOException, GeneralSecurityException {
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

    static String address(String node) {
        return "192.0.2." + node.substring(1);
    }

    void plugIn(String node) {
        Shell.run("""
                ip netns add $1; ip link add $1 type veth peer name eth netns $1; ip link set $1 master rack up
                nsenter --net=/run/netns/$1 sh -ec "ip link set lo up; ip addr add $2/24 dev eth; ip link set eth up"
                """, node, address(node));
    }

    /** Runs a program on a node's machine, until it is killed under that name. Its errors go to a log. */
    Process launch(String name, String node, ProcessBuilder.Redirect output, String... command) throws IOException {
        Process process = Shell.builder(
                        Stream.concat(Stream.of("nsenter", "--net=/run/netns/" + node), Stream.of(command))
                                .toList())
                .redirectErrorStream(false)
                .redirectError(ProcessBuilder.Redirect.appendTo(
                        folder.resolve(name + ".log").toFile()))
                .redirectOutput(output)
                .start();
        processes.put(name, process);
        return process;
    }

    void start(List<String> nodes) throws IOException {
        for (String node : nodes) {
            launch(
                    node,
                    node,
                    ProcessBuilder.Redirect.PIPE,
                    "bin/blocklane",
                    "serve",
                    "--config=" + folder.resolve(node + "/blocklane.yaml"));
        }
        for (String node : nodes) {
            assertThat(processes.get(node).inputReader().lines().anyMatch(line -> line.startsWith("ready")))
                    .as("%s has started", node)
                    .isTrue();
        }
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

    /** Drops whatever matches, as it arrives at the node. */
    void drop(String node, String match) {
        Shell.run(
                "nsenter --net=/run/netns/$1 nft -f - <<<\"table inet cut { chain input { type filter hook input priority 0; $2 drop; }; }\"",
                node,
                match);
    }

    /** The one can no longer call the other, which can still call it. */
    void cut(String from, String to) {
        drop(to, "ip saddr " + address(from) + " tcp dport 7461");
    }

    void mendNetwork() {
        Shell.run("for node; do nsenter --net=/run/netns/$node nft flush ruleset; done", NODES.toArray());
    }

    /** All that has crossed its link towards it, headers included. */
    long bytesReceivedBy(String node) throws IOException {
        return Api.JSON
                .readTree(Shell.run("ip -s -j link show $1", node))
                .at("/0/stats64/tx/bytes")
                .asLong();
    }

    Path dataOf(String node) {
        return folder.resolve(node + "/data");
    }

    /** Over TLS, with the node's own certificate. In the body, ' stands for ". */
    <T> T call(String node, String method, String path, String body, Class<T> type) throws IOException {
        HttpResponse<String> response = client.sendAsync(
                        HttpRequest.newBuilder(URI.create("https://" + address(node) + ":7460/v1" + path))
                                .header(
                                        "Authorization",
                                        "Bearer "
                                                + Files.readString(dataOf(node).resolve("admin.token"))
                                                        .strip())
                                .method(method, HttpRequest.BodyPublishers.ofString(body.replace('\'', '"')))
                                .timeout(PATIENCE)
                                .build(),
                        HttpResponse.BodyHandlers.ofString())
                .join();
        assertThat(response.statusCode()).as(response.body()).isEqualTo(200);
        return Api.JSON.readValue(response.body(), type);
    }

    /** Returns the URIs of all nodes. */
    List<String> serve(String volume, long size) throws IOException {
        awaitWhole();
        call("n1", "POST", "/volumes", "{'name': '" + volume + "', 'replicas': 3, 'size': " + size + "}", Object.class);
        return call("n2", "POST", "/exports", "{'volume': '" + volume + "', 'any_host': true}", Api.ExportView.class)
                .paths();
    }

    /** Until every node has said for a while, which is longer than its reports are old, that all replicas work. */
    ClusterView awaitWhole() throws IOException {
        await().atMost(PATIENCE)
                .during(Duration.ofSeconds(1))
                .pollInterval(Duration.ofMillis(300))
                .ignoreException(CompletionException.class)
                .untilAsserted(() -> {
                    for (String node : NODES) {
                        assertThat(view(node).groups()).allMatch(group -> group.state() == ClusterView.GroupState.OK);
                    }
                });
        return view("n1");
    }

    ClusterView view(String node) throws IOException {
        return call(node, "GET", "/cluster", "", ClusterView.class);
    }

    /** Of the first group of volumes. */
    String leader() throws IOException {
        return await().atMost(PATIENCE)
                .pollDelay(Duration.ZERO)
                .until(() -> view("n1").groups().get(1).leader(), Objects::nonNull);
    }

    /** Stops the nodes. */
    void assertReplicasAreIdentical() throws IOException {
        ClusterView cluster = awaitWhole();
        await().atMost(PATIENCE)
                .during(Duration.ofSeconds(2))
                .until(() -> view("n1").groups().stream()
                        .flatMap(group -> group.members().stream())
                        .allMatch(member -> member.lag() == 0));
        List<Process> stopping = NODES.stream().map(processes::remove).toList();
        stopping.forEach(Process::destroy);
        stopping.forEach(process -> assertThat(
                        process.onExit().orTimeout(1, TimeUnit.MINUTES).join().exitValue())
                .isZero());
        Replicas.assertIdentical(cluster, this::dataOf);
        for (String node : NODES) {
            assertThat(Files.readString(folder.resolve(node + ".log"))).doesNotContain("a bug", "Exception in thread");
        }
    }

    @Override
    public void close() {
        kill(List.copyOf(processes.keySet()));
    }
}
