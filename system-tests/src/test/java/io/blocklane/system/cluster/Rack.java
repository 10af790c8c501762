package io.blocklane.system.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.cli.cluster.ClusterFolder;
import io.blocklane.system.Shell;
import java.io.IOException;
import java.net.NetworkInterface;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.security.GeneralSecurityException;
import java.util.List;
import java.util.stream.Collectors;

/**
 * A cluster whose nodes each have a network namespace of their own, on one bridge. It runs only inside the private
 * network that {@code run_on_rack} makes.
 */
final class Rack extends ProcessCluster {
    static final String SUBNET = "192.0.2.";

    /** The address that the test itself has. */
    static final String BRIDGE = SUBNET + 100;

    private final List<String> settings;
    private int lastNumber = NODES.size();
    private String[] launcherOfSpares = {};

    /** @param settings more lines for each node's configuration */
    Rack(Path folder, String... settings) throws IOException, GeneralSecurityException {
        super(SUBNET, folder, settings);
        this.settings = List.of(settings);
        assertThat(NetworkInterface.networkInterfaces()
                        .allMatch(device -> device.getName().equals("lo")))
                .as("this is a private network")
                .isTrue();
        Shell.run("ip link add rack type bridge; ip addr add $1/24 dev rack; ip link set rack up", BRIDGE);
        NODES.forEach(this::plugIn);
    }

    /** Not for benchmarks. */
    void startNodesAndSparesQuickly() throws IOException, GeneralSecurityException {
        startNodesQuickly();
        launcherOfSpares = ClassArchive.launcher();
    }

    void plugIn(String node) {
        Shell.run("""
                ip netns add $1; ip link add $1 type veth peer name eth netns $1; ip link set $1 master rack up
                nsenter --net=/run/netns/$1 sh -ec "ip link set lo up; ip addr add $2/24 dev eth; ip link set eth up"
                """, node, address(node));
        addLauncher(node, "nsenter", "--net=/run/netns/" + node);
    }

    /** Adds a node to the cluster, under a name that it has not had, and starts it. */
    String addSpare() throws IOException {
        String node = "n" + ++lastNumber;
        plugIn(node);
        addLauncher(node, launcherOfSpares);
        patiently("a new node")
                .untilAsserted(() -> call(
                        "n1",
                        "POST",
                        "/cluster/nodes",
                        "{'name': '" + node + "', 'address': '" + address(node) + "'}",
                        Object.class));
        ClusterFolder.open(folder)
                .write(
                        node,
                        address(node),
                        null,
                        NODES.stream().collect(Collectors.toMap(name -> name, this::address)));
        Files.write(folder.resolve(node + "/blocklane.yaml"), settings, StandardOpenOption.APPEND);
        start(node);
        return node;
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
}
