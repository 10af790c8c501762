package io.blocklane.system.bench;

import io.blocklane.system.ServerProcess;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** NVMe/TCP on loopback, beside the same server's iSCSI and any further peers, all with the Java client. */
public final class NvmeBench {
    private static final int SECONDS = 2;

    private NvmeBench() {}

    /** The arguments are a folder on tmpfs, and the URIs of further peers. */
    public static void main(String[] arguments) throws IOException {
        try (ServerProcess server = ServerProcess.overTcp(Path.of(arguments[0], "blocklane"))) {
            Map<String, String> uris =
                    server.cli.serve("disk", "--size 1G --write-back").uris();
            List<Target> targets = new ArrayList<>(List.of(
                    Target.ofProcess("NVMe/TCP", uris.get("nvme-tcp"), server.pid()),
                    Target.ofProcess("iSCSI", uris.get("iscsi"), server.pid())));
            for (int i = 1; i < arguments.length; i++) {
                targets.add(Target.ofArgument("peer " + i, arguments[i]));
            }
            targets.forEach(target -> Client.fill(target.address()));
            // Twice, since the compiler has to share the cores with the load.
            new Comparison(
                            Job.STANDARD.stream()
                                    .map(job -> new Comparison.Row(job, Client.OWN))
                                    .toList(),
                            targets)
                    .warmUp(SECONDS)
                    .warmUp(SECONDS)
                    .run(SECONDS);
        }
    }
}
