package io.blocklane.system.bench;

import io.blocklane.system.ServerProcess;
import io.blocklane.system.Tgt;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** iSCSI on loopback, beside tgt and any further peers. Both keep their data on tmpfs, with a write-back cache. */
public final class TcpBench {
    private static final String SIZE = "1G";

    private static final int SECONDS = 2;

    private TcpBench() {}

    /** The arguments are a folder on tmpfs, and the URIs of further peers. */
    public static void main(String[] arguments) throws IOException {
        Path folder = Path.of(arguments[0]);
        try (ServerProcess server = ServerProcess.overTcp(folder.resolve("blocklane"));
                Tgt tgt = Tgt.tuned(folder, SIZE, 1, false)) {
            List<Target> targets = new ArrayList<>(List.of(
                    Target.ofProcess(
                            "Blocklane", server.serve("disk", "--size " + SIZE + " --write-back"), server.pid()),
                    Target.ofProcess("tgt", tgt.uri, tgt.pid())));
            for (int i = 1; i < arguments.length; i++) {
                targets.add(Target.ofArgument("peer " + i, arguments[i]));
            }
            targets.forEach(target -> Client.fill(target.address()));
            compare("Freshly filled", List.of(Job.LARGE_READ), targets);
            compare("With the writes in turn, which scatter a thin volume's blocks", Job.STANDARD, targets);
        }
    }

    private static void compare(String title, List<Job> jobs, List<Target> targets) {
        System.out.println("\n" + title);
        // Twice, since the compiler has to share the cores with the load.
        new Comparison(Comparison.overTcp(jobs), targets)
                .warmUp(SECONDS)
                .warmUp(SECONDS)
                .run(SECONDS);
    }
}
