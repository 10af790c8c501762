package io.blocklane.internal.cli.doctor;

import io.blocklane.internal.cli.doctor.Finding.Level;
import io.blocklane.internal.target.Transports;
import io.blocklane.internal.target.config.Config;
import io.blocklane.internal.target.config.Demand;
import io.blocklane.internal.target.config.Sizes;
import io.blocklane.internal.verbs.rdmacore.RdmaCore;
import io.netty.util.NetUtil;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What RDMA needs of the machine, as the kernel shows it.
 *
 * @param root the file system's, under which {@code /sys}, {@code /dev} and {@code /proc} are
 */
public record RdmaChecks(Path root, Config config) {
    /** RoCE's largest packet of 4096 bytes, and its headers. */
    private static final int FULL_ROCE_MTU = 4200;

    /** A few hosts with a few channels each. */
    private static final int USUAL_CONNECTIONS = 64;

    private static final Pattern MEMLOCK = Pattern.compile("Max locked memory +(\\w+)");

    /** @param process whose limits count: a process id, or "self" */
    public List<Finding> run(String process) throws IOException {
        if (config.get(Config.SRP) == Demand.OFF && config.get(Config.ISER) == Demand.OFF) {
            return List.of(Finding.ok("RDMA", "off in the configuration"));
        }
        List<Finding> findings = new ArrayList<>(List.of(libraries()));
        List<Path> devices = children(root.resolve("sys/class/infiniband"));
        if (devices.isEmpty()) {
            findings.add(new Finding(
                    "RDMA devices",
                    lack(),
                    "there is none, so the server offers TCP only",
                    "load the card's driver; for Soft-RoCE, run `rdma link add rxe0 type rxe netdev INTERFACE`"));
            return findings;
        }
        findings.add(access(devices));
        List<Path> ports = new ArrayList<>();
        for (Path device : devices) {
            ports.addAll(children(device.resolve("ports")));
        }
        // The other port of a card is often left without a cable.
        Level down = ports.stream().anyMatch(RdmaChecks::isActive) ? Level.WARNING : Level.FAULT;
        for (Path port : ports) {
            findings.addAll(port(port, down));
        }
        findings.add(memlock(process));
        return findings;
    }

    /** Missing RDMA is a fault only where the configuration demands it. */
    private Level lack() {
        return config.get(Config.SRP) == Demand.REQUIRED || config.get(Config.ISER) == Demand.REQUIRED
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
                        "RDMA devices", devices.stream().map(RdmaChecks::name).collect(Collectors.joining(", ")))
                : new Finding(
                        "RDMA devices",
                        Level.FAULT,
                        "this user may not open /dev/infiniband/rdma_cm",
                        "chmod 0666 /dev/infiniband/rdma_cm /dev/infiniband/uverbs*");
    }

    private static boolean isActive(Path port) {
        return read(port.resolve("state")).endsWith("ACTIVE");
    }

    private List<Finding> port(Path port, Level down) throws IOException {
        Path device = port.resolve("../..").normalize();
        String label = name(device) + "/" + name(port);
        if (!isActive(port)) {
            boolean unmanaged = read(port.resolve("state")).endsWith("INIT");
            return List.of(
                    new Finding(
                            "Port " + label,
                            down,
                            "its state is " + read(port.resolve("state")),
                            unmanaged
                                    ? "start a subnet manager, such as opensm, on the fabric"
                                    : "check the cable and the switch, and bring the interface up with `ip link set INTERFACE up`"));
        }
        List<Finding> findings = new ArrayList<>(List.of(Finding.ok(
                "Port " + label, "active, " + read(port.resolve("link_layer")) + ", " + read(port.resolve("rate")))));
        if (read(port.resolve("link_layer")).equals("InfiniBand")) {
            List<Path> interfaces = children(device.resolve("device/net"));
            findings.add(
                    interfaces.isEmpty()
                            ? new Finding(
                                    "IPoIB " + label,
                                    Level.FAULT,
                                    "it has no IP interface, which RDMA CM needs",
                                    "modprobe ib_ipoib, and give the new interface an address")
                            : Finding.ok(
                                    "IPoIB " + label,
                                    interfaces.stream().map(RdmaChecks::name).collect(Collectors.joining(", "))));
        } else if (!read(device.resolve("node_type")).endsWith("RNIC")) {
            findings.addAll(roce(port, label));
        }
        return findings;
    }

    /** On RoCE, each IP address of the interface is a GID. */
    private List<Finding> roce(Path port, String label) throws IOException {
        Set<String> addresses = new TreeSet<>();
        Set<String> interfaces = new TreeSet<>();
        for (Path gid : children(port.resolve("gids"))) {
            InetAddress address = NetUtil.createInetAddressFromIpAddressString(read(gid));
            if (address != null && !address.isAnyLocalAddress() && !address.isLinkLocalAddress()) {
                addresses.add(InetAddress.getByAddress(address.getAddress()).getHostAddress());
                interfaces.add(read(port.resolve("gid_attrs/ndevs").resolve(name(gid))));
            }
        }
        if (addresses.isEmpty()) {
            return List.of(new Finding(
                    "GIDs " + label,
                    Level.FAULT,
                    "it has none that a host could route to",
                    "give its interface an address, with `ip addr add ADDRESS/PREFIX dev INTERFACE`"));
        }
        return Stream.concat(
                        Stream.of(Finding.ok("GIDs " + label, String.join(", ", addresses))),
                        interfaces.stream().map(this::mtu))
                .toList();
    }

    private Finding mtu(String network) {
        String mtu = read(root.resolve("sys/class/net").resolve(network).resolve("mtu"));
        return mtu.matches("\\d{1,9}") && Integer.parseInt(mtu) >= FULL_ROCE_MTU
                ? Finding.ok("MTU " + network, mtu)
                : new Finding(
                        "MTU " + network,
                        Level.WARNING,
                        "at " + mtu + ", RoCE cannot use its 4096-byte packets",
                        "`ip link set " + network + " mtu 9000`, here, on the hosts and on the switch");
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

    private static String name(Path path) {
        return String.valueOf(path.getFileName());
    }

    /** The kernel refuses to read an entry that is not in use. */
    private static String read(Path file) {
        try {
            return Files.readString(file).strip();
        } catch (IOException e) {
            return "unknown";
        }
    }

    private static List<Path> children(Path folder) throws IOException {
        if (!Files.isDirectory(folder)) {
            return List.of();
        }
        try (Stream<Path> listing = Files.list(folder)) {
            return listing.sorted().toList();
        }
    }
}
