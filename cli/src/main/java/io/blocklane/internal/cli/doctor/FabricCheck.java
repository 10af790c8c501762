package io.blocklane.internal.cli.doctor;

import static io.blocklane.internal.cli.doctor.KernelFiles.children;
import static io.blocklane.internal.cli.doctor.KernelFiles.name;
import static io.blocklane.internal.cli.doctor.KernelFiles.read;

import io.blocklane.client.MountOptions;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.cli.bench.VerifiedLoad;
import io.blocklane.internal.cli.doctor.Finding.Level;
import io.blocklane.internal.server.config.Config;
import java.io.IOException;
import java.net.InetAddress;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * Checks the path from this host to a server, over each transport. The findings contain no secrets, so they can go into
 * a bug report.
 */
public final class FabricCheck {
    private static final Duration LOAD_TIME = Duration.ofSeconds(3);
    private static final Duration DEADLINE = Duration.ofSeconds(30);

    private FabricCheck() {}

    /** Describes this host and the server, as context for the report. */
    public static List<Finding> describe(Api.StatusView server) throws IOException {
        List<Finding> findings = new ArrayList<>();
        findings.add(Finding.ok(
                "This host",
                "Blocklane %s, Java %s, Linux %s on %s"
                        .formatted(
                                FabricCheck.class.getPackage().getImplementationVersion(),
                                Runtime.version(),
                                System.getProperty("os.version"),
                                System.getProperty("os.arch"))));
        for (Path device : children(Path.of("/sys/class/infiniband"))) {
            findings.add(Finding.ok(
                    "Device " + name(device),
                    "%s, firmware %s, PCI id %s:%s"
                            .formatted(
                                    read(device.resolve("node_desc")),
                                    read(device.resolve("fw_ver")),
                                    read(device.resolve("device/vendor")),
                                    read(device.resolve("device/device")))));
        }
        findings.addAll(RdmaChecks.ofThisMachine(Config.DEFAULTS).run("self"));
        findings.add(
                Finding.ok("Server", "Blocklane " + server.version() + ", on " + String.join(" ", server.portals())));
        findings.addAll(ServerChecks.ofRunning(server));
        return findings;
    }

    /** Runs a verified load on each path, which destroys the export's data. The export must admit the initiator. */
    public static List<Finding> load(Api.ExportView scratch, String initiatorName) throws IOException {
        List<String> routable = new ArrayList<>();
        for (String uri : scratch.allPaths()) {
            if (!InetAddress.getByName(URI.create(uri).getHost()).isLoopbackAddress()) {
                routable.add(uri);
            }
        }
        // The server's loopback portals are tried only if it has no routable TCP portal.
        boolean tcpIsRoutable = routable.stream().anyMatch(uri -> uri.startsWith("iscsi:"));
        MountOptions options =
                MountOptions.defaults().withInitiatorName(initiatorName).withDeadline(DEADLINE);
        return (tcpIsRoutable ? routable : scratch.allPaths())
                .stream().map(uri -> load(uri, options)).toList();
    }

    private static Finding load(String uri, MountOptions options) {
        String portal = URI.create(uri).getScheme() + "://" + URI.create(uri).getAuthority();
        try {
            return Finding.ok(portal, VerifiedLoad.run(uri, options, LOAD_TIME));
        } catch (IOException e) {
            return new Finding(
                    portal,
                    Level.FAULT,
                    String.valueOf(e.getMessage()),
                    "check that the address is reachable: a firewall, or a forwarded port in iscsi.advertise. Then run `blocklane doctor` and `blocklane status` on the server. If they find nothing, report a bug with all three outputs");
        }
    }
}
