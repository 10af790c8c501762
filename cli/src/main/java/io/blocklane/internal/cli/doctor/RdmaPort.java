package io.blocklane.internal.cli.doctor;

import static io.blocklane.internal.cli.doctor.KernelFiles.children;
import static io.blocklane.internal.cli.doctor.KernelFiles.name;
import static io.blocklane.internal.cli.doctor.KernelFiles.read;

import io.blocklane.internal.cli.doctor.Finding.Level;
import io.blocklane.internal.server.common.IpAddresses;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * One port of an RDMA device.
 *
 * @param port its folder under {@code /sys/class/infiniband}
 */
record RdmaPort(Path root, Path port) {
    /** RoCE's largest packet of 4096 bytes, and its headers. */
    private static final int FULL_ROCE_MTU = 4200;

    static boolean isIwarp(Path device) {
        return read(device.resolve("node_type")).endsWith("RNIC");
    }

    private Path device() {
        return port.resolve("../..").normalize();
    }

    String label() {
        return name(device()) + "/" + name(port);
    }

    /** Returns the network interfaces that run over this port. */
    Set<String> interfaces() throws IOException {
        Set<String> interfaces = new TreeSet<>();
        boolean onlyPort = children(device().resolve("ports")).size() == 1;
        for (Path network : children(device().resolve("device/net"))) {
            // The kernel numbers a card's RDMA ports from 1, and their interfaces from 0.
            if (onlyPort
                    || read(network.resolve("dev_port")).equals(Integer.toString(Integer.parseInt(name(port)) - 1))) {
                interfaces.add(name(network));
            }
        }
        children(port.resolve("gid_attrs/ndevs")).forEach(gid -> interfaces.add(read(gid)));
        interfaces.remove(KernelFiles.UNKNOWN);
        return interfaces;
    }

    /** Checks the port on the assumption that the server needs it. */
    List<Finding> examine() throws IOException {
        String label = label();
        String state = read(port.resolve("state"));
        if (!state.endsWith("ACTIVE")) {
            return List.of(
                    new Finding(
                            "Port " + label,
                            Level.FAULT,
                            "its state is " + state,
                            state.endsWith("INIT")
                                    ? "start a subnet manager, such as opensm, on the fabric"
                                    : "check the cable and the switch, and bring the interface up with `ip link set INTERFACE up`"));
        }
        String layer = isIwarp(device()) ? "iWARP" : read(port.resolve("link_layer"));
        List<Finding> findings = new ArrayList<>(
                List.of(Finding.ok("Port " + label, "active, " + layer + ", " + read(port.resolve("rate")))));
        if (layer.equals("InfiniBand")) {
            findings.add(ipOverInfiniBand(label));
        } else if (!isIwarp(device())) {
            findings.addAll(roce(label));
        }
        return findings;
    }

    private Finding ipOverInfiniBand(String label) throws IOException {
        return children(device().resolve("device/net")).isEmpty()
                ? new Finding(
                        "IPoIB " + label,
                        Level.FAULT,
                        "it has no IP interface, which RDMA CM needs",
                        "modprobe ib_ipoib, and give the new interface an address")
                : Finding.ok("IPoIB " + label, String.join(", ", interfaces()));
    }

    /** On RoCE, each IP address of the interface is a GID. */
    private List<Finding> roce(String label) throws IOException {
        Set<String> addresses = new TreeSet<>();
        Set<String> interfaces = new TreeSet<>();
        for (Path gid : children(port.resolve("gids"))) {
            InetAddress address = IpAddresses.parse(read(gid));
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
}
