package io.blocklane.internal.cli;

import io.blocklane.internal.api.AdminClient;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.ClusterView;
import io.blocklane.internal.api.Verification;
import io.blocklane.internal.cli.cluster.ClusterFolder;
import io.blocklane.internal.cli.common.Progress;
import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.common.Debounce;
import io.blocklane.internal.server.common.SystemClock;
import io.blocklane.internal.server.config.Setting;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "cluster",
        description = "Set up a cluster, whose volumes outlive a server; see its state; change its nodes.")
final class ClusterCommand {
    private static final String PATH = "/cluster";
    private static final String RACK = "The new node's rack.";
    private static final String FOLDER = "The folder that `cluster init` wrote.";
    private static final long POLL_MILLIS = 500;

    /** Linux tries a lost path again every 10 s at most. */
    private static final Duration HOST_PATIENCE = Duration.ofSeconds(30);

    @Command(
            description =
                    "Write the configuration and certificates of each node of a new cluster. It needs no server, unless it adopts one.")
    void init(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Option(
                            names = "--adopt",
                            description =
                                    "Make the running single server the first of the nodes, with all its volumes. This cannot be undone.")
                    boolean adopt,
            @Option(names = "--out", required = true, paramLabel = "DIR", description = "Gets a folder for each node.")
                    Path out,
            @Option(
                            names = "--rack",
                            paramLabel = "NAME=RACK",
                            description = "A node's rack. Replicas are spread over racks.")
                    @Nullable
                    Map<String, String> givenRacks,
            @Parameters(arity = "1..*", paramLabel = "NAME=IP") List<String> items)
            throws IOException, InterruptedException {
        Map<String, String> nodes = Setting.peers(items);
        Map<String, String> racks = new HashMap<>();
        Objects.requireNonNullElse(givenRacks, Map.<String, String>of()).forEach((node, rack) -> {
            if (!nodes.containsKey(Names.fold(node))) {
                throw new IllegalArgumentException(
                        "--rack names " + Names.quote(node) + ", which is not one of the nodes");
            }
            racks.put(Names.fold(node), Setting.rackName(rack));
        });
        if (nodes.size() < ClusterMap.MIN_NODES || nodes.size() > ClusterMap.MAX_NODES) {
            throw new IllegalArgumentException("a cluster has from " + ClusterMap.MIN_NODES + " to "
                    + ClusterMap.MAX_NODES + " nodes: with fewer, none may fail");
        }
        String keepKey = "Keep " + out.resolve("authority.key") + " safe, and off the nodes: `cluster add` needs it.";
        if (adopt) {
            ServerAdoption adoption = new ServerAdoption(server, nodes, racks);
            announce(
                    output,
                    adoption.run(out),
                    adoption.nodesOtherThan(adoption.adopted()),
                    "The server is node " + adoption.adopted()
                            + " now. Its volumes have one replica, until you run `blocklane cluster status --wait`, and then `blocklane volume set VOLUME --replicas 3 --whole-group`.\n"
                            + keepKey);
            return;
        }
        ClusterFolder folder = ClusterFolder.create(out, nodes.keySet());
        for (Map.Entry<String, String> node : nodes.entrySet()) {
            folder.write(node.getKey(), node.getValue(), racks.get(node.getKey()), nodes);
        }
        announce(output, folder, nodes, keepKey);
    }

    private static void announce(Output output, ClusterFolder folder, Map<String, String> nodes, String advice)
            throws IOException {
        Map<String, String> configs = new LinkedHashMap<>();
        nodes.keySet().forEach(node -> configs.put(node, folder.configOf(node).toString()));
        output.print(
                configs,
                "Copy each node's folder to its machine, and start it there:\n"
                        + Output.columns(nodes.entrySet().stream()
                                .map(node -> List.of(
                                        "",
                                        node.getValue(),
                                        "blocklane serve --config " + folder.configOf(node.getKey())))
                                .toList())
                        + "\n" + advice);
    }

    @Command(
            description =
                    "Show the nodes, the groups and their replicas. The exit status is 1 unless every group is whole.")
    int status(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Option(names = "--wait", description = "First wait until it is safe to stop any one node.") boolean wait)
            throws IOException, InterruptedException {
        AdminClient client = server.connect();
        ClusterView cluster = client.get(PATH, ClusterView.class);
        if (cluster.nodes().isEmpty()) {
            throw new ExitStatus.Failure(
                    ExitStatus.CONFLICT, "this is a single server: see `blocklane cluster init --adopt`");
        }
        if (wait) {
            // A server that reports no level is of the first release, which does not know the query.
            cluster = awaitSafety(client, cluster.level() == 0 ? PATH : PATH + "?fresh=true", output);
        }
        output.print(cluster, ClusterText.describe(cluster));
        return ClusterText.isWhole(cluster) ? 0 : ExitStatus.FAILED;
    }

    /** A host may lack a path for good, so the wait for hosts is bounded. The result names what is left. */
    private static ClusterView awaitSafety(AdminClient client, String path, Output output)
            throws IOException, InterruptedException {
        Debounce settled = new Debounce(SystemClock.INSTANCE);
        try (Progress progress = output.progress()) {
            while (true) {
                ClusterView cluster = client.get(path, ClusterView.class);
                boolean awaitsHosts = ClusterText.hasRisk(cluster, ClusterView.RiskKind.MISSING_PATH);
                if (settled.isTrueFor(ClusterText.isSettled(cluster), awaitsHosts ? HOST_PATIENCE : Duration.ZERO)) {
                    return cluster;
                }
                ClusterText.show(cluster, progress);
                Thread.sleep(POLL_MILLIS);
            }
        }
    }

    @Command(
            description =
                    "Have the replicas of every group compare their content. The exit status is 1 unless all are the same.")
    int verify(@Mixin ServerLocation server, @Mixin Output output) throws IOException {
        Verification result = server.connect().postWithoutTimeout(PATH + "/verifications", Verification.class);
        output.print(result, ClusterText.describe(result));
        return result.groups().stream().allMatch(Verification.GroupDigests::equal) ? 0 : ExitStatus.FAILED;
    }

    @Command(description = "Add a node, and write its folder. Once it is started, it gets its share of the replicas.")
    void add(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Option(names = "--out", required = true, paramLabel = "DIR", description = FOLDER) Path out,
            @Option(names = "--rack", paramLabel = "RACK", description = RACK) @Nullable String rack,
            @Parameters(paramLabel = "NAME=IP") String node)
            throws IOException {
        enrol(server.connect(), output, out, node, rack, null);
    }

    @Command(
            description =
                    "Add a node in another's place. One that is down is given up at once; one that is up leaves when it holds nothing.")
    void replace(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Option(names = "--out", required = true, paramLabel = "DIR", description = FOLDER) Path out,
            @Option(names = "--rack", paramLabel = "RACK", description = RACK) @Nullable String rack,
            @Parameters(index = "0", paramLabel = "OLD") String old,
            @Parameters(index = "1", paramLabel = "NAME=IP") String node)
            throws IOException {
        enrol(server.connect(), output, out, node, rack, old);
    }

    private static void enrol(
            AdminClient client,
            Output output,
            Path out,
            String item,
            @Nullable String givenRack,
            @Nullable String replaces)
            throws IOException {
        String rack = givenRack == null ? null : Setting.rackName(givenRack);
        Map<String, String> added = Setting.peers(List.of(item));
        Map.Entry<String, String> node = added.entrySet().iterator().next();
        ClusterFolder folder = ClusterFolder.open(out);
        ClusterView before = client.get(PATH, ClusterView.class);
        if (!before.nodes().isEmpty() && !before.id().equals(folder.clusterId())) {
            throw new IllegalArgumentException(
                    out + " is that of cluster " + folder.clusterId() + ", and the server is in " + before.id());
        }
        ClusterView cluster = client.post(
                PATH + "/nodes", new Api.NewNode(node.getKey(), node.getValue(), replaces), ClusterView.class);
        if (!Files.exists(folder.configOf(node.getKey()))) {
            folder.write(
                    node.getKey(),
                    node.getValue(),
                    rack,
                    cluster.nodes().stream()
                            .filter(other -> !other.name().equals(node.getKey()))
                            .collect(Collectors.toMap(ClusterView.NodeView::name, ClusterView.NodeView::address)));
        }
        announce(
                output,
                folder,
                added,
                "Once it runs, give each Linux host its new paths: see `blocklane export show`.");
    }

    @Command(
            description =
                    "Move a node's replicas to the others, as far as they can take them, and with them its leads.")
    void drain(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Parameters(paramLabel = "NAME") String name,
            @Option(names = "--cancel", description = "Put it back into service.") boolean cancel)
            throws IOException {
        AdminClient client = server.connect();
        String path = PATH + "/nodes" + AdminClient.segment(name) + "/drain";
        ClusterView cluster = client.put(path, new Api.NodeDrain(!cancel), ClusterView.class);
        output.print(cluster, ClusterText.describe(cluster) + "\n\nFollow it with `blocklane cluster status --wait`.");
    }

    @Command(description = "Keep a node's replicas from being rebuilt elsewhere, however long it is down.")
    void maintenance(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Parameters(paramLabel = "NAME") String name,
            @Option(names = "--cancel", description = "Allow that again.") boolean cancel)
            throws IOException {
        String path = PATH + "/nodes" + AdminClient.segment(name) + "/maintenance";
        ClusterView cluster = server.connect().put(path, new Api.NodeMaintenance(!cancel), ClusterView.class);
        output.print(cluster, ClusterText.describe(cluster));
    }

    @Command(description = "Move replicas until they are spread over the racks, and evenly over the nodes.")
    void rebalance(@Mixin ServerLocation server, @Mixin Output output) throws IOException {
        ClusterView cluster = server.connect().post(PATH + "/rebalances", Map.of(), ClusterView.class);
        output.print(cluster, ClusterText.describe(cluster) + "\n\nFollow it with `blocklane cluster status --wait`.");
    }

    @Command(description = "Write a new key and certificate into the folders of nodes. It needs no server.")
    void renew(
            @Mixin Output output,
            @Option(names = "--out", required = true, paramLabel = "DIR", description = FOLDER) Path out,
            @Parameters(arity = "1..*", paramLabel = "NAME") List<String> names)
            throws IOException {
        List<String> files = ClusterFolder.open(out).renew(names).stream()
                .map(Path::toString)
                .toList();
        output.print(
                files,
                "Copy these files over those on each node, which starts to use them within 10 s, without a restart:\n  "
                        + String.join("\n  ", files));
    }

    @Command(description = "Take drained nodes out for good.")
    void remove(
            @Mixin ServerLocation server,
            @Mixin Output output,
            @Parameters(arity = "1..*", paramLabel = "NAME") List<String> names,
            @Option(
                            names = "--force",
                            description =
                                    "They are lost, and will never run again. A group that has no quorum without them goes on"
                                            + " from what the others have, which may lack the latest writes.")
                    boolean force,
            @Option(
                            names = "--delete-volumes",
                            description = "With --force: delete the volumes that no other node has.")
                    boolean deleteVolumes)
            throws IOException {
        ClusterView cluster = server.connect()
                .post(PATH + "/removals", new Api.NodeRemoval(names, force, deleteVolumes), ClusterView.class);
        output.print(cluster, ClusterText.describe(cluster));
    }
}
