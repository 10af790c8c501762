package io.blocklane.internal.cli.cluster;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.common.IpAddresses;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.server.config.ConfigFile;
import io.blocklane.internal.server.config.NodeSettings;
import io.blocklane.internal.server.config.Setting;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The folder that {@code cluster init} writes: the authority, and a folder for each node. */
public final class ClusterFolder {

    private final Path root;
    private final Authority authority;

    private ClusterFolder(Path root, Authority authority) {
        this.root = root;
        this.authority = authority;
    }

    /**
     * @param nodes the node names, none of which may exist in the folder yet
     */
    public static ClusterFolder create(Path root, Set<String> nodes) throws IOException {
        if (Files.exists(root) && !Files.isDirectory(root)) {
            throw new IOException(root + " is a file: name a folder");
        }
        Optional<Path> taken = Stream.concat(Stream.of(Authority.KEY, Authority.CERTIFICATE), nodes.stream())
                .map(root::resolve)
                .filter(Files::exists)
                .findFirst();
        if (taken.isPresent()) {
            throw new IOException(taken.get()
                    + " exists already, and may be a running cluster's: name another folder, or see `cluster add`");
        }
        Authority authority = Authority.create();
        authority.write(Files.createDirectories(root));
        return new ClusterFolder(root, authority);
    }

    public static ClusterFolder open(Path root) throws IOException {
        return new ClusterFolder(root, Authority.read(root));
    }

    public String clusterId() {
        return authority.clusterId();
    }

    public Path configOf(String node) {
        return root.resolve(node).resolve(NodeSettings.CONFIG);
    }

    /**
     * @param peers all founding nodes if the node is one of them, and otherwise the existing nodes it can contact
     */
    public void write(String node, String address, @Nullable String rack, Map<String, String> peers)
            throws IOException {
        boolean loopback = Setting.nodeAddress(address).isLoopbackAddress();
        String transports = loopback
                ? "# RDMA has no loopback addresses.\nsrp: {enabled: false}\niser: {enabled: false}\nnvme: {enabled: auto, rdma: false}\n"
                : "  tls-certificate: %s\n  tls-key: %s\nnvme: {enabled: auto}\n"
                        .formatted(NodeSettings.CERTIFICATE, NodeSettings.KEY);
        write(new NodeSettings(node, address, rack, peers), """
                # Node %s of cluster %s. conf/blocklane.yaml has the other settings. Paths are relative to this file.
                #data-dir: data
                listen: ["%s"]
                admin:
                  listen: "%s"
                %s""".formatted(
                        node, clusterId(), address, address, transports));
    }

    private void write(NodeSettings settings, String preamble) throws IOException {
        Path folder = Files.createDirectory(root.resolve(settings.node()));
        authority.issue(settings.node(), settings.address(), folder);
        Files.copy(root.resolve(Authority.CERTIFICATE), folder.resolve(Authority.CERTIFICATE));
        Files.writeString(configOf(settings.node()), preamble + settings.toYaml());
    }

    /** Writes the folder of a server that is to be adopted, and returns the request that gives the server its content. */
    public Api.Adoption writeAdopted(NodeSettings settings) throws IOException {
        write(
                settings,
                "# Start no server with this. It is for `cluster renew`: the node has its own copy, in its data directory.\n");
        Path folder = root.resolve(settings.node());
        return new Api.Adoption(
                settings.node(),
                Stream.concat(
                                Stream.of(Map.entry(settings.node(), settings.address())),
                                settings.peers().entrySet().stream())
                        .map(node -> node.getKey() + "=" + node.getValue())
                        .toList(),
                settings.rack(),
                Files.readString(folder.resolve(NodeSettings.CERTIFICATE)),
                Files.readString(folder.resolve(NodeSettings.KEY)),
                Files.readString(folder.resolve(NodeSettings.AUTHORITY)));
    }

    /** Deletes what was written for a cluster that has not come about. */
    public void discard(Set<String> nodes) throws IOException {
        for (String node : nodes) {
            for (String file :
                    List.of(NodeSettings.CONFIG, NodeSettings.CERTIFICATE, NodeSettings.KEY, NodeSettings.AUTHORITY)) {
                Files.delete(root.resolve(node).resolve(file));
            }
            Files.delete(root.resolve(node));
        }
        Files.delete(root.resolve(Authority.KEY));
        Files.delete(root.resolve(Authority.CERTIFICATE));
    }

    /** Gives each node a new key, and a certificate for the address in its configuration. Returns the files. */
    public List<Path> renew(List<String> nodes) throws IOException {
        Map<String, String> addresses = new LinkedHashMap<>();
        for (String name : nodes) {
            String node = Names.check("node", name);
            if (!Files.exists(configOf(node))) {
                throw new IOException(
                        configOf(node)
                                + " is missing: check the node's name, and if it is right, put a copy of the node's configuration there");
            }
            Config config = ConfigFile.read(configOf(node));
            if (!config.isSet(Config.NODE_ADDRESS)) {
                throw new IOException(configOf(node) + " has no cluster.address");
            }
            addresses.put(node, IpAddresses.format(config.get(Config.NODE_ADDRESS)));
        }
        List<Path> files = new ArrayList<>();
        for (Map.Entry<String, String> node : addresses.entrySet()) {
            files.addAll(authority.issue(node.getKey(), node.getValue(), root.resolve(node.getKey())));
        }
        return files;
    }
}
