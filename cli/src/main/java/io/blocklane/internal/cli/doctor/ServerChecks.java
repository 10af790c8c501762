package io.blocklane.internal.cli.doctor;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.cli.doctor.Finding.Level;
import io.blocklane.internal.server.NodeCertificate;
import io.blocklane.internal.server.Server;
import io.blocklane.internal.server.Storage;
import io.blocklane.internal.server.admin.Tls;
import io.blocklane.internal.server.cluster.node.NodeOptions;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.server.config.ConfigException;
import io.blocklane.internal.server.config.Demand;
import io.blocklane.internal.server.config.Setting;
import io.blocklane.internal.server.config.Sizes;
import io.blocklane.internal.server.store.StoreDirectory;
import io.blocklane.internal.verbs.Addresses;
import io.blocklane.internal.verbs.Fabric;
import io.blocklane.internal.verbs.LocalAddresses;
import io.blocklane.internal.verbs.RdmaException;
import io.blocklane.internal.verbs.rdmacore.RdmaCore;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.file.FileStore;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Checks the server's prerequisites, with or without RDMA. The checks change nothing.
 *
 * @param running the status of the server that runs on the data directory, or null if none does
 */
public record ServerChecks(Config config, Api.@Nullable StatusView running) {
    private static final String DIRECTORY = "Data directory";

    /** The reserve, the ballast, and as much again for data. */
    private static final int RESERVES_NEEDED = 3;

    public List<Finding> run() throws IOException {
        List<Finding> findings = new ArrayList<>(List.of(api(), memory(), directory()));
        if (config.isSet(Config.NODE)) {
            findings.add(node());
        }
        List<InetAddress> foreign = Stream.concat(
                        config.get(Config.LISTEN).stream(), Stream.of(config.get(Config.ADMIN_LISTEN)))
                .filter(host -> !isOurs(host))
                .distinct()
                .toList();
        foreign.forEach(host -> findings.add(new Finding(
                "Addresses",
                Level.FAULT,
                "this machine does not have the address " + host.getHostAddress(),
                "listen on one that `ip addr` shows")));
        findings.addAll(
                running == null
                        ? freePorts()
                        : List.of(Finding.ok("Ports", "the server listens on " + String.join(" ", running.portals()))));
        if (config.get(Config.LISTEN).stream().allMatch(InetAddress::isLoopbackAddress) && !isWidenedByOption()) {
            findings.add(new Finding(
                    "Addresses",
                    Level.WARNING,
                    "the configuration has loopback only, which no other machine can reach",
                    "add an address of the storage network to `listen`, and restart"));
        }
        if (running != null) {
            findings.addAll(ofRunning(running));
        }
        return findings;
    }

    static List<Finding> ofRunning(Api.StatusView running) {
        List<Finding> findings = new ArrayList<>();
        findings.add(
                running.health().problems().isEmpty()
                        ? Finding.ok("Health", "ok")
                        : new Finding(
                                "Health",
                                Level.FAULT,
                                running.health().state().name().toLowerCase(Locale.ROOT),
                                running.health().problems().stream()
                                        .map(Api.Problem::message)
                                        .collect(Collectors.joining(" "))));
        running.warnings()
                .forEach(warning ->
                        findings.add(Finding.of("Hosts, portals and drives", Level.WARNING, new IOException(warning))));
        running.notices()
                .forEach(notice -> findings.add(Finding.of(
                        "RDMA", Level.WARNING, new IOException("it is off in the server, since " + notice))));
        return findings;
    }

    /** The running server may have been given --listen. */
    private boolean isWidenedByOption() {
        return running != null
                && running.portals().stream()
                        .anyMatch(portal -> portal.matches("(iscsi|nvme\\+tcp)://(?!127\\.|\\[[0:]+1]).*"));
    }

    private Finding api() {
        try {
            return Finding.ok(
                    "API",
                    (Tls.load(config).isPresent() ? "with" : "without") + " TLS, on "
                            + config.get(Config.ADMIN_LISTEN).getHostAddress());
        } catch (ConfigException e) {
            return Finding.of("API", Level.FAULT, e);
        }
    }

    private Finding node() {
        try {
            NodeOptions node = NodeOptions.of(config, Server.storeOptions(config));
            var unused = NodeCertificate.load(config);
            return running == null
                    ? tcpPort("Cluster", config.get(Config.NODE_ADDRESS), Config.CLUSTER_PORT)
                    : Finding.ok("Cluster", "this is node " + node.name());
        } catch (IOException e) {
            return Finding.of("Cluster", Level.FAULT, e);
        }
    }

    private Finding memory() {
        try {
            return Finding.ok(
                    "Map cache", Sizes.format(Server.storeOptions(config).mapCacheBytes()));
        } catch (ConfigException e) {
            return Finding.of("Map cache", Level.FAULT, e);
        }
    }

    private static boolean isOurs(InetAddress host) {
        return host.isAnyLocalAddress() || LocalAddresses.includes(host);
    }

    private Finding directory() throws IOException {
        Path directory = config.get(Config.DATA_DIR).toAbsolutePath();
        Path existing = Stream.iterate(directory, Path::getParent)
                .filter(Files::exists)
                .findFirst()
                .orElseThrow();
        if (!Files.isDirectory(existing) || !Files.isWritable(existing)) {
            return new Finding(
                    DIRECTORY,
                    Level.FAULT,
                    existing + " is not a directory that " + System.getProperty("user.name") + " may write to",
                    "give it to the server's user with chown, or set `data-dir` to another");
        }
        try {
            Storage.inspect(config);
            if (running == null) {
                Storage.requireIntact(config);
            }
        } catch (IOException e) {
            return Finding.of(DIRECTORY, Level.FAULT, e);
        }
        FileStore disk = Files.getFileStore(existing);
        String detail = directory + " on " + disk.type() + ", with " + Sizes.format(disk.getUsableSpace()) + " free";
        if (running == null && disk.getUsableSpace() < RESERVES_NEEDED * config.get(Config.RESERVE)) {
            return new Finding(
                    DIRECTORY, Level.FAULT, detail, "free some space on it, or set `data-dir` to a larger disk");
        }
        return disk.type().matches("tmpfs|ramfs|overlay|nfs.*|cifs|9p|fuse.*")
                ? new Finding(
                        DIRECTORY,
                        Level.WARNING,
                        detail + ", which may not keep what is synced",
                        "put it on a local disk, with ext4 or XFS")
                : Finding.ok(DIRECTORY, detail);
    }

    private List<Finding> freePorts() {
        List<Finding> findings = new ArrayList<>();
        // Only an open store tells whether it has NVMe by default, and a busy port would not stop it then.
        Demand nvme = config.nvme(!config.isSet(Config.NODE) && !StoreDirectory.exists(config.get(Config.DATA_DIR)));
        if (isOurs(config.get(Config.ADMIN_LISTEN))) {
            findings.add(tcpPort("API", config.get(Config.ADMIN_LISTEN), Config.ADMIN_PORT));
        }
        for (InetAddress host :
                config.get(Config.LISTEN).stream().filter(ServerChecks::isOurs).toList()) {
            if (config.get(Config.ISCSI) != Demand.OFF) {
                findings.add(tcpPort("iSCSI", host, Config.ISCSI_PORT));
            }
            rdmaPort("iSER", host, Config.ISER, config.iserPort()).ifPresent(findings::add);
            rdmaPort("SRP", host, Config.SRP, Config.SRP_PORT).ifPresent(findings::add);
            if (nvme != Demand.OFF) {
                Finding overTcp = tcpPort("NVMe/TCP", host, Config.NVME_PORT);
                findings.add(
                        nvme == Demand.REQUIRED || config.isSet(Config.NVME_PORT)
                                ? overTcp
                                : overTcp.atMost(Level.WARNING));
                rdmaPort("NVMe/RDMA", host, Config.NVME_RDMA, config.nvmeRdmaPort())
                        .map(finding -> config.get(Config.NVME_RDMA) == Demand.REQUIRED
                                ? finding
                                : finding.atMost(Level.WARNING))
                        .ifPresent(findings::add);
            }
        }
        return findings;
    }

    private Finding tcpPort(String use, InetAddress host, Setting<Integer> port) {
        InetSocketAddress address = new InetSocketAddress(host, config.get(port));

        try (ServerSocket probe = new ServerSocket()) {
            probe.bind(address);
            return Finding.ok(use + " port", Addresses.format(address) + " is free");
        } catch (IOException e) {
            return new Finding(
                    use + " port",
                    Level.FAULT,
                    Addresses.format(address) + " cannot be used (" + e.getMessage() + ")",
                    "stop the program that `ss -ltnp` shows on it, or change `" + port.key() + "`");
        }
    }

    /** Returns empty if the machine has no RDMA, which other checks report. */
    private Optional<Finding> rdmaPort(String use, InetAddress host, Setting<Demand> demand, Setting<Integer> port) {
        Fabric fabric;
        try {
            fabric = RdmaCore.open();
        } catch (IOException e) {
            return Optional.empty();
        }
        if (config.get(demand) == Demand.OFF) {
            return Optional.empty();
        }
        InetSocketAddress address = new InetSocketAddress(host, config.get(port));
        try (Fabric.Listener probe = fabric.listen(address, (endpoint, data) -> endpoint.close())) {
            return Optional.of(Finding.ok(use + " port", Addresses.format(address) + " is free"));
        } catch (RdmaException e) {
            return Optional.of(Finding.of(
                    use + " port",
                    e instanceof RdmaException.Unavailable && config.get(demand) == Demand.AUTO
                            ? Level.WARNING
                            : Level.FAULT,
                    e));
        }
    }
}
