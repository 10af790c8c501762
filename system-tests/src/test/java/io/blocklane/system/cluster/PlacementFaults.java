package io.blocklane.system.cluster;

import static io.blocklane.system.cluster.ProcessCluster.GROUP;
import static io.blocklane.system.cluster.ProcessCluster.NODES;
import static io.blocklane.system.cluster.ProcessCluster.patiently;
import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.ClusterView;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** The faults of {@link Nemesis} that change where a volume's replicas are. Each includes the kill of a node. */
final class PlacementFaults {
    private static final String VOLUME = LoadedCluster.VOLUME;
    /** A volume that stays in the first group, and one in another group. */
    private static final String ANCHOR = "anchor";

    private static final String ELSEWHERE = "elsewhere";
    /** About as long as a move takes. */
    private static final int MAX_MOVE_MILLIS = 2000;

    private static final Duration MOVE_BESIDE_SNAPSHOTS = Duration.ofSeconds(30);

    private final Rack rack;
    private final Clients clients;
    private final SnapshotChurn snapshots;
    private final Random random;
    private final Runnable awaitWrites;

    /** @param awaitWrites returns once writes have gone on in spite of the fault */
    PlacementFaults(Rack rack, Clients clients, SnapshotChurn snapshots, Random random, Runnable awaitWrites) {
        this.rack = rack;
        this.clients = clients;
        this.snapshots = snapshots;
        this.random = random;
        this.awaitWrites = awaitWrites;
    }

    static void createAnchor(Rack rack) throws IOException {
        rack.call(
                "n1",
                "POST",
                "/volumes",
                "{'name': '" + ANCHOR + "', 'group_with': '" + VOLUME + "', 'size': 1048576}",
                Object.class);
    }

    void moveAwayAndBack(String leader, String victim) throws IOException {
        String body = "{'name': '" + ELSEWHERE + "', 'replicas': 3, 'size': 1048576}";
        patiently("a second group")
                .untilAsserted(() -> assertThat(rack.call(leader, "POST", "/volumes", body, Api.VolumeView.class)
                                .group())
                        .isNotEqualTo(GROUP));
        place("{'group_with': '" + ELSEWHERE + "'}", victim);
        assertThat(volume().group()).isNotEqualTo(GROUP);
        place("{'group_with': '" + ANCHOR + "'}", NODES.get(random.nextInt(NODES.size())));
        assertThat(volume().group()).isEqualTo(GROUP);
    }

    void dropAndRegainReplicas(String follower, String victim) throws IOException {
        place("{'replicas': 1, 'whole_group': true}", follower);
        assertThat(volume().replicas()).isOne();
        place("{'replicas': 3, 'whole_group': true}", victim);
    }

    private void place(String request, String victim) throws IOException {
        patiently("the start of " + request)
                .untilAsserted(() -> rack.call("n1", "PUT", "/volumes/" + VOLUME + "/move", request, Object.class));
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(random.nextInt(MAX_MOVE_MILLIS)));
        rack.kill(victim);
        rack.start(victim);
        awaitWrites.run();
        clients.speedUp();
        awaitEndOfMove(request);
    }

    /** A move has to copy each new snapshot, and on a busy machine they come faster than that. They then pause, and the output says so. */
    private void awaitEndOfMove(String request) {
        long start = System.nanoTime();
        patiently("the end of " + request)
                .until(() -> volume().move() == null || System.nanoTime() - start > MOVE_BESIDE_SNAPSHOTS.toNanos());
        if (patiently("the volume").until(this::volume, Objects::nonNull).move() != null) {
            long paused = System.nanoTime();
            snapshots.setResting(true);
            patiently("the end of " + request + " without snapshots").until(() -> volume().move() == null);
            snapshots.setResting(false);
            System.out.printf(
                    "(the move ended %d ms after the snapshots paused) ",
                    TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - paused));
        }
    }

    /** A spare node takes over from the victim by itself, and leaves once the victim is back. */
    void rebuildOnSpare(String victim) throws IOException {
        String spare = rack.addSpare();
        patiently("the spare node")
                .until(() -> rack.view(victim).nodes().stream()
                        .allMatch(node -> node.state() == ClusterView.NodeState.ACTIVE));
        rack.awaitWhole();
        // The spare has had its share of the replicas, so a node that holds the volume is chosen again.
        List<String> holders = holders(victim);
        String lost = holders.contains(victim) ? victim : holders.get(0);
        String witness = ProcessCluster.othersThan(lost).get(0);
        rack.kill(lost);
        awaitWrites.run();
        patiently("the rebuild").until(() -> !holders(witness).contains(lost));
        rack.start(lost);
        patiently("the drain")
                .untilAsserted(() -> rack.call(
                        witness, "PUT", "/cluster/nodes/" + spare + "/drain", "{'drain': true}", Object.class));
        patiently("the rebalance")
                .untilAsserted(() -> rack.call(witness, "POST", "/cluster/rebalances", "{}", Object.class));
        patiently("the removal")
                .untilAsserted(() ->
                        rack.call(witness, "POST", "/cluster/removals", "{'names': ['" + spare + "']}", Object.class));
        rack.kill(spare);
    }

    private List<String> holders(String observer) throws IOException {
        return rack.view(observer).groups().get(GROUP).members().stream()
                .map(ClusterView.MemberView::node)
                .toList();
    }

    private Api.VolumeView volume() throws IOException {
        return rack.call("n1", "GET", "/volumes/" + VOLUME, "", Api.VolumeView.class);
    }
}
