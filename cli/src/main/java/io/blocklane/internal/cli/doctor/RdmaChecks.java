package io.blocklane.internal.cli.doctor;

import static io.blocklane.internal.cli.doctor.KernelFiles.children;
import static io.blocklane.internal.cli.doctor.KernelFiles.read;
import static java.util.Objects.requireNonNull;

import io.blocklane.internal.cli.doctor.Finding.Level;
import io.blocklane.internal.server.Transports;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.server.config.Demand;
import io.blocklane.internal.server.config.Sizes;
import io.blocklane.internal.verbs.rdmacore.RdmaCore;
import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Checks the machine's RDMA prerequisites, as the kernel reports them.
 *
 * @param root the file system root that contains {@code /sys}, {@code /dev} and {@code /proc}
 * @param interfacesInUse the network interfaces that have an address of the {@code listen} setting
 */
public record RdmaChecks(Path root, Config config, Set<String> interfacesInUse) {
    /** A few hosts with a few channels each. */
    private static final int USUAL_CONNECTIONS = 64;

    private static final Pattern MEMLOCK = Pattern.compile("Max locked memory +(\\w+)");

    public static RdmaChecks ofThisMachine(Config config) throws SocketException {
        Set<String> interfaces = new HashSet<>();
        for (InetAddress address : config.get(Config.LISTEN)) {
            Optional.ofNullable(NetworkInterface.getByInetAddress(address))
                    .ifPresent(found -> interfaces.add(found.getName()));
        }
        return new RdmaChecks(Path.of("/"), config, interfaces);
    }

    /**
     * @param process the process whose limits are checked: a process id, or "self"
     */
    public List<Finding> run(String process) throws IOException {
        if (config.get(Config.SRP) == Demand.OFF
                && config.get(Config.ISER) == Demand.OFF
                && (config.nvme(false) == Demand.OFF || config.get(Config.NVME_RDMA) == Demand.OFF)) {
            return List.of(Finding.ok("RDMA", "off in the configuration"));
        }
        List<Finding> findings = new ArrayList<>(List.of(libraries()));
        List<Path> devices = children(root.resolve("sys/class/infiniband"));
        if (devices.isEmpty()) {
            findings.add(new Finding(
                    "RDMA devices",
                    lack(),
                    "there is none, so only TCP can be used",
                    "load the card's driver; for Soft-RoCE, run `rdma link add rxe0 type rxe netdev INTERFACE`"));
            return findings;
        }
        findings.add(access(devices));
        findings.addAll(ports(devices));
        portMapper(devices).ifPresent(findings::add);
        findings.add(memlock(process));
        return findings;
    }

    /** Missing RDMA is a fault only where the configuration demands it. */
    private Level lack() {
        return config.get(Config.SRP) == Demand.REQUIRED
                        || config.get(Config.ISER) == Demand.REQUIRED
                        || config.get(Config.NVME_RDMA) == Demand.REQUIRED
                ? Level.FAULT
                : Level.WARNING;
    }

    private Finding libraries() throws IOException {
        int providers = children(root.resolve("etc/libibverbs.d")).size();
        boolean loaded = RdmaCore.hasLibraries();
        return loaded && providers > 0
                ? Finding.ok("RDMA libraries", "libibverbs and librdmacm, with " + providers + " providers")
                : new Finding(
                        "RDMA libraries",
                        lack(),
                        loaded ? "libibverbs has no provider for any card" : "libibverbs or librdmacm is missing",
                        "apt install librdmacm1 ibverbs-providers");
    }

    private Finding access(List<Path> devices) {
        Path manager = root.resolve("dev/infiniband/rdma_cm");
        if (!Files.exists(manager)) {
            return new Finding(
                    "RDMA devices",
                    Level.FAULT,
                    "programs cannot reach them: /dev/infiniband/rdma_cm is missing",
                    "modprobe rdma_ucm");
        }
        return Files.isWritable(manager)
                ? Finding.ok(
                        "RDMA devices", devices.stream().map(KernelFiles::name).collect(Collectors.joining(", ")))
                : new Finding(
                        "RDMA devices",
                        Level.FAULT,
                        "this user may not open /dev/infiniband/rdma_cm",
                        "chmod 0666 /dev/infiniband/rdma_cm /dev/infiniband/uverbs*");
    }

    /**
     * An iWARP card uses TCP ports without the kernel's knowledge, unless iwpmd reserves them. siw uses ordinary
     * sockets, and needs no port mapper.
     */
    private Optional<Finding> portMapper(List<Path> devices) throws IOException {
        if (devices.stream()
                .noneMatch(device -> RdmaPort.isIwarp(device)
                        && !read(device.resolve("node_desc")).startsWith("Software iWARP"))) {
            return Optional.empty();
        }
        boolean running = children(root.resolve("proc")).stream()
                .anyMatch(process -> read(process.resolve("comm")).equals("iwpmd"));
        return Optional.of(
                running
                        ? Finding.ok("iWARP port mapper", "iwpmd runs, so every machine on the fabric has to run it")
                        : new Finding(
                                "iWARP port mapper",
                                Level.WARNING,
                                "iwpmd does not run, so the card can take a port that TCP has, and machines that run it may not connect",
                                "`systemctl start iwpmd` on the server and the hosts, or give `iser.port` a port that TCP does not use"));
    }

    /**
     * Checks the RDMA ports. An unused port is not a fault: cards have spare ports, and many network cards have RDMA
     * that nobody intends to use.
     */
    private List<Finding> ports(List<Path> devices) throws IOException {
        Map<RdmaPort, List<Finding>> examined = new LinkedHashMap<>();
        for (Path device : devices) {
            for (Path folder : children(device.resolve("ports"))) {
                RdmaPort port = new RdmaPort(root, folder);
                examined.put(port, port.examine());
            }
        }
        Set<RdmaPort> used = new HashSet<>();
        for (RdmaPort port : examined.keySet()) {
            if (!Collections.disjoint(port.interfaces(), interfacesInUse)) {
                used.add(port);
            }
        }
        if (used.isEmpty()) {
            examined.keySet().stream()
                    .filter(port -> works(requireNonNull(examined.get(port))))
                    .forEach(used::add);
        }
        List<Finding> findings = new ArrayList<>();
        examined.forEach((port, found) -> {
            if (used.contains(port)) {
                findings.addAll(found);
            } else if (used.isEmpty()) {
                found.forEach(finding -> findings.add(finding.atMost(lack())));
            } else {
                findings.add(Finding.ok("Port " + port.label(), "not in use"));
            }
        });
        return findings;
    }

    private static boolean works(List<Finding> ofPort) {
        return ofPort.stream().noneMatch(finding -> finding.level() == Level.FAULT);
    }

    private Finding memlock(String process) {
        Matcher line =
                MEMLOCK.matcher(read(root.resolve("proc").resolve(process).resolve("limits")));
        String whose = process.equals("self") ? "this shell" : "the server";
        String fix = "`ulimit -l unlimited` before it starts; the package's service has that already";
        if (!line.find()) {
            return new Finding(
                    "Memlock", Level.WARNING, "the limit of " + whose + " cannot be read", "run this as root");
        }
        if (line.group(1).equals("unlimited")) {
            return Finding.ok("Memlock", "unlimited for " + whose);
        }
        long limit = Long.parseLong(line.group(1));
        long connections = limit / Transports.lockedBytesPerConnection(config);
        String detail = Sizes.format(limit) + " for " + whose + ", enough for " + connections + " connections";
        return connections >= USUAL_CONNECTIONS
                ? Finding.ok("Memlock", detail)
                : new Finding("Memlock", connections == 0 ? Level.FAULT : Level.WARNING, detail, fix);
    }
}
