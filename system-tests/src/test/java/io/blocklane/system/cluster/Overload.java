package io.blocklane.system.cluster;

import static io.blocklane.system.cluster.ProcessCluster.NODES;
import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.system.Shell;
import io.blocklane.system.pool.CheckedLoad;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.util.concurrent.TimeUnit;

/**
 * Keeps a cluster with default settings under verified load, on a machine that has far more work than cores, and checks
 * that no group holds an election. {@code scripts/torture} runs it.
 */
public final class Overload {
    private static final int HOGS_PER_CORE = 3;

    private Overload() {}

    /** The arguments are a folder and a number of minutes. */
    public static void main(String[] arguments) throws IOException, GeneralSecurityException, InterruptedException {
        int minutes = Integer.parseInt(arguments[1]);
        try (ProcessCluster cluster = new ProcessCluster(ProcessCluster.nextSubnet(), NODES, Path.of(arguments[0]))) {
            cluster.start(NODES);
            try (CheckedLoad load =
                    new CheckedLoad(cluster.serve("disk", 64 << 20).get(0))) {
                // Until the leads have moved to where they balance the nodes.
                TimeUnit.SECONDS.sleep(30);
                String terms = termsOf(cluster);
                startHogs(cluster, minutes);
                var unused = load.takeLongestPause();
                for (int minute = 1; minute <= minutes; minute++) {
                    TimeUnit.MINUTES.sleep(1);
                    load.awaitProgress();
                    System.out.printf(
                            "minute %d: load average %.1f, longest wait %d ms%n",
                            minute,
                            ManagementFactory.getOperatingSystemMXBean().getSystemLoadAverage(),
                            load.takeLongestPause().toMillis());
                    assertThat(termsOf(cluster)).as("the terms of all replicas").isEqualTo(terms);
                }
            }
            System.out.printf("No election in %d minutes%n", minutes);
        }
    }

    /** The hogs end with the cluster, and by themselves if this process is killed. */
    private static void startHogs(ProcessCluster cluster, int minutes) throws IOException {
        for (int hog = 0; hog < HOGS_PER_CORE * Runtime.getRuntime().availableProcessors(); hog++) {
            cluster.launch(
                    "hog" + hog,
                    "none",
                    "bash",
                    "-c",
                    "while ((SECONDS < 60 * $0 + 120)); do :; done",
                    Integer.toString(minutes));
        }
    }

    /** Every election raises the term, also one that the old leader wins. */
    private static String termsOf(ProcessCluster cluster) {
        return Shell.run("grep ^term= \"$1\"/n*/data/groups/*/log/*/current/raft-meta", cluster.folder);
    }
}
