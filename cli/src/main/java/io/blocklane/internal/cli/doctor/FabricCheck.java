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

/** Checks the way from this host to a server, over each transport. What it finds holds no secret, so it can go into a bug report. */
public final class FabricCheck {
    private static final Duration LOAD_TIME = Duration.ofSeconds(3);
    private static final Duration DEADLINE = Duration.ofSeconds(30);

    private FabricCheck() {}

    /** What someone who reads the report has to know of both ends. */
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

    /** Destroys the data of the export, which is open to the initiator name. */
    public static List<Finding> load(Api.ExportView scratch, String initiatorName) throws IOException {
        List<String> routable = new ArrayList<>();
        for (String uri : scratch.paths()) {
            if (!InetAddress.getByName(URI.create(uri).getHost()).isLoopbackAddress()) {
                routable.add(uri);
            }
        }
        // A server's loopback is not this host's, unless it has nothing else for TCP.
        boolean tcpIsRoutable = routable.stream().anyMatch(uri -> uri.startsWith("iscsi:"));
        MountOptions options =
                MountOptions.defaults().withInitiatorName(initiatorName).withDeadline(DEADLINE);
        return (tcpIsRoutable ? routable : scratch.paths())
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
