package io.blocklane.system.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.ClusterView;
import io.blocklane.internal.server.Server;
import io.blocklane.internal.server.Storage;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.server.config.ConfigFile;
import io.blocklane.internal.verbs.MemoryFabric;
import io.blocklane.system.Background;
import io.blocklane.system.Cli;
import io.blocklane.system.Shell;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Nodes in this process, from {@code cluster init}, on the default ports of loopback addresses of their own. */
public final class TestCluster implements AutoCloseable {
    public static final Duration PATIENCE = Duration.ofSeconds(90);

    private static final AtomicInteger SUBNETS = new AtomicInteger();

    public final Path folder;
    volatile Background.Work beforeRestart = () -> {};
    volatile boolean hasFailedToRestart;
    private final String subnet =
            "127." + (1 + ProcessHandle.current().pid() % 250) + "." + SUBNETS.incrementAndGet() + ".";
    private final UnaryOperator<Config> settings;
    private final Map<String, Path> ownData = new ConcurrentHashMap<>();
    private final Map<String, Server> running = new ConcurrentSkipListMap<>();

    /** Without nodes, until a test writes their folders and starts them. */
    TestCluster(Path folder, UnaryOperator<Config> settings) {
        this.folder = folder;
        this.settings = settings;
    }

    /** They are named n1, n2 and so on. */
    public TestCluster(Path folder, int nodes, UnaryOperator<Config> settings) throws IOException {
        this(folder, settings);
        List<String> names =
                IntStream.rangeClosed(1, nodes).mapToObj(number -> "n" + number).toList();
        Shell.Result init = Cli.execute(Stream.concat(
                        Stream.of("cluster", "init", "--out=" + folder),
                        names.stream().map(this::entry))
                .toArray(String[]::new));
        assertThat(init.status()).as(init.output()).isZero();
        for (String name : names) {
            start(name);
        }
        awaitWhole();
    }

    public TestCluster(Path folder) throws IOException {
        this(folder, 3, UnaryOperator.identity());
    }

    public String address(String node) {
        return subnet + Integer.parseInt(node.substring(1));
    }

    public String entry(String node) {
        return node + "=" + address(node);
    }

    public Path dataOf(String node) {
        return ownData.getOrDefault(node, folder.resolve(node).resolve("data"));
    }

    public Config configOf(Path nodeFolder) throws IOException {
        return settings.apply(ConfigFile.read(nodeFolder.resolve("blocklane.yaml"))
                .with(Config.RESERVE, "8M")
                .with(Config.ELECTION_MILLIS, "500"));
    }

    public void start(String node) throws IOException {
        running.put(node, new Server(configOf(folder.resolve(node)), MemoryFabric::new));
    }

    /** Starts a server with its own configuration. It starts again when it asks to, as the {@code serve} command does. */
    void start(String node, Config config) throws IOException {
        ownData.put(node, config.get(Config.DATA_DIR));
        Server server = new Server(config, MemoryFabric::new);
        running.put(node, server);
        var unused = server.restartDue()
                .thenRun(() -> Background.start(() -> {
                            beforeRestart.run();
                            stop(node);
                            start(node, config);
                        })
                        .exceptionally(failure -> {
                            hasFailedToRestart = true;
                            return null;
                        }));
    }

    public void stop(String node) throws IOException {
        running.remove(node).close();
    }

    public List<String> nodes() {
        return List.copyOf(running.keySet());
    }

    public String url(String node) {
        return running.get(node).admin().url();
    }

    public Storage storageOf(String node) {
        return running.get(node).storage();
    }

    public Cli cli(String node) {
        return new Cli(dataOf(node));
    }

    /** That of some node that is running. */
    public Cli cli() {
        return cli(nodes().get(0));
    }

    public ClusterView view(String node) {
        try {
            return Api.JSON.readValue(cli(node).attempt("cluster status --json").output(), ClusterView.class);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public ClusterView.GroupView groupOf(String volume) {
        return view(nodes().get(0)).groups().stream()
                .filter(group -> group.volumes().contains(volume))
                .findAny()
                .orElseThrow();
    }

    public List<String> holdersOf(String volume) {
        return groupOf(volume).members().stream()
                .map(ClusterView.MemberView::node)
                .toList();
    }

    public String leaderOf(String volume) {
        return await().atMost(PATIENCE)
                .pollDelay(Duration.ZERO)
                .until(() -> groupOf(volume).leader(), leader -> leader != null && running.containsKey(leader));
    }

    public String followerOf(String volume) {
        String leader = leaderOf(volume);
        return holdersOf(volume).stream()
                .filter(node -> !node.equals(leader) && running.containsKey(node))
                .findFirst()
                .orElseThrow();
    }

    public String uri(String volume, String node) {
        return cli().export(volume).paths().stream()
                .filter(uri -> uri.contains("/" + address(node) + ":"))
                .findAny()
                .orElseThrow();
    }

    public Mount mount(String volume) throws IOException {
        return Mount.open(
                cli().json("export create " + volume + " --any-host", Api.ExportView.class)
                        .paths(),
                MountOptions.defaults().withDeadline(PATIENCE));
    }

    /** Until every node that runs sees each group in its place, with every replica up to date. */
    public void awaitWhole() {
        await().atMost(PATIENCE)
                .pollInterval(Duration.ofMillis(200))
                .untilAsserted(() -> nodes().forEach(node -> assertThat(
                                view(node).groups())
                        .allSatisfy(group -> {
                            assertThat(group.state()).isEqualTo(ClusterView.GroupState.OK);
                            assertThat(group.members()).allMatch(member -> member.works() && member.lag() == 0);
                        })));
    }

    /** Stops the cluster. */
    public void assertReplicasAreIdentical() throws IOException {
        // Longer than a report is old.
        await().pollDelay(Duration.ofSeconds(1)).until(() -> true);
        awaitWhole();
        ClusterView view = view(nodes().get(0));
        close();
        Replicas.assertIdentical(view, this::dataOf);
    }

    @Override
    public void close() {
        Background.joinAll(nodes().stream().map(node -> Background.start(() -> stop(node))));
    }
}
