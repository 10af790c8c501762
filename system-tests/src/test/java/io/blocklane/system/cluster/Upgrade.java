package io.blocklane.system.cluster;

import static io.blocklane.system.cluster.ProcessCluster.NODES;
import static io.blocklane.system.cluster.ProcessCluster.patiently;
import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.internal.api.ClusterView;
import io.blocklane.system.Cli;
import io.blocklane.system.Noise;
import io.blocklane.system.Shell;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.awaitility.core.ConditionTimeoutException;

/** Upgrades a cluster of an earlier release node by node, under load. {@code scripts/upgrade-test} runs it. */
public final class Upgrade {
    private static final byte[] ARCHIVED = Noise.bytes(1, 1 << 20);
    private static final MountOptions HOST =
            MountOptions.defaults().withRailTimeout(Duration.ofSeconds(2)).withDeadline(ProcessCluster.PATIENCE);

    private final ProcessCluster cluster;
    private final Path folder;
    private final Path release;
    private final Set<String> released = new HashSet<>(NODES);

    private Upgrade(ProcessCluster cluster, Path folder, Path release) {
        this.cluster = cluster;
        this.folder = folder;
        this.release = release;
    }

    /** The arguments are a folder for the nodes, and the built tree of the release. */
    public static void main(String[] arguments) {
        Path folder = Path.of(arguments[0]);
        try (ProcessCluster cluster = new ProcessCluster(folder, "cluster.log-size: 1M", "store.reserve: 8M")) {
            new Upgrade(cluster, folder, Path.of(arguments[1])).run();
        } catch (Exception | AssertionError e) {
            e.printStackTrace(System.out);
            System.exit(1);
        }
        System.exit(0);
    }

    private void run() throws IOException {
        cluster.installRelease(release);
        cluster.start(NODES);
        List<String> uris = cluster.serve("disk", Clients.VOLUME_SIZE);
        try (Mount archive = Mount.open(cluster.serve("archive", ARCHIVED.length), HOST)) {
            Noise.write(archive, 0, ARCHIVED);
        }
        Path backup = folder.resolve("archive.backup");
        runReleased("snapshot create archive@old");
        runReleased("backup create archive@old " + backup);

        try (Clients clients = new Clients(uris, HOST)) {
            try (SnapshotChurn snapshots = new SnapshotChurn(cluster, "disk")) {
                for (String node : NODES) {
                    upgrade(node, clients);
                }
                assertThat(snapshots.taken()).isPositive();
            }
            patiently("the new feature level").until(() -> cluster.view("n1").level() > 1);
            System.out.printf(
                    "%d operations have a linearizable history%n",
                    clients.finish().size());
        }
        cluster.awaitEqualDigests();

        Cli cli = new Cli(cluster.dataOf("n2"));
        cli.run("backup restore restored " + backup);
        for (String name : List.of("archive", "archive@old", "restored")) {
            Path image = folder.resolve(name + ".img");
            cli.run("image export " + name + " " + image);
            assertThat(image).hasBinaryContent(ARCHIVED);
        }
        cluster.assertReplicasAreIdentical();
        for (String node : NODES) {
            new Cli(cluster.dataOf(node)).run("check");
            assertThat(cluster.log(node))
                    .doesNotContain(ProcessCluster.DIVERGED, "Unrecognized", "Could not resolve type");
        }
        System.out.println(
                "the digests are equal, the data directories pass their check, and the release's backup restores");
    }

    private void runReleased(String command) {
        Shell.run("\"$1\"/bin/blocklane $2 --data-dir \"$3\"", release, command, cluster.dataOf("n1"));
    }

    /**
     * Waits as the upgrade guide says. A leader of the release can stop sending entries to a follower for good, and then
     * has to be restarted.
     */
    private void awaitWhole() throws IOException {
        try {
            cluster.awaitWhole();
        } catch (ConditionTimeoutException e) {
            String leader = cluster.view("n1").groups().stream()
                    .filter(group -> group.state() == ClusterView.GroupState.DEGRADED)
                    .map(ClusterView.GroupView::leader)
                    .filter(released::contains)
                    .findAny()
                    .orElseThrow(() -> e);
            if (upgradedNodesThatStoodStill().isEmpty()) {
                throw e;
            }
            System.out.println("a follower stood still under " + leader + ", which runs the release and is restarted");
            cluster.stop(List.of(leader));
            cluster.start(leader);
            cluster.awaitWhole();
        }
    }

    private List<String> upgradedNodesThatStoodStill() throws IOException {
        List<String> nodes = new ArrayList<>();
        for (String node : NODES) {
            if (cluster.log(node).contains("has stood still")) {
                nodes.add(node);
            }
        }
        return nodes;
    }

    private void upgrade(String node, Clients clients) throws IOException {
        awaitWhole();
        cluster.stop(List.of(node));
        Duration pause = clients.awaitProgress();
        cluster.install(node, Shell.PROJECT);
        released.remove(node);
        cluster.start(node);
        awaitWhole();
        System.out.printf("%s is upgraded; writes went on after %d ms%n", node, pause.toMillis());

        List<String> old = NODES.subList(NODES.indexOf(node) + 1, NODES.size());
        if (!old.isEmpty()) {
            assertThat(new Cli(cluster.dataOf(node)).attempt("cluster verify").output())
                    .contains("upgrade")
                    .contains(old);
            // Both versions have to lead and to follow, and an old node has to start with what a new one sent it.
            for (String victim : NODES) {
                cluster.kill(victim);
                clients.awaitProgress();
                cluster.start(victim);
                awaitWhole();
            }
        }
    }
}
