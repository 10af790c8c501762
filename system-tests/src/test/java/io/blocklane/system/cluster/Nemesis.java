package io.blocklane.system.cluster;

import static io.blocklane.system.cluster.ProcessCluster.GROUP;
import static io.blocklane.system.cluster.ProcessCluster.NODES;
import static io.blocklane.system.cluster.ProcessCluster.patiently;
import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.ClusterView;
import io.blocklane.system.disk.FaultyDisk;
import io.blocklane.system.disk.FaultyDisk.Part;
import java.io.IOException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * Breaks a three-node cluster in every way, under load, and checks what its clients saw. {@code scripts/torture} runs
 * it.
 *
 * <p>Each round injects one fault, waits until writes go on in spite of it, and heals it. The round ends when all three
 * replicas work and have equal digests, without a repair having made them so.
 */
public final class Nemesis {

    private static final int MAX_FAULT_MILLIS = 600;

    private static final Duration SLOW_SYNC = Duration.ofMillis(250);

    /** Injects a fault and heals it. */
    private interface Round {
        void run(Roles roles) throws IOException;
    }

    private record Fault(String name, Round round) {}

    /** @param victim of a disk fault: the leader half of the time */
    private record Roles(String leader, String follower, String victim) {}

    private final Rack rack;
    private final Clients clients;
    private final SnapshotChurn snapshots;
    private final Random random;
    private final PlacementFaults placement;
    private final Map<String, List<Duration>> pauses = new LinkedHashMap<>();
    private Duration pause = Duration.ZERO;
    private long excusedRepairs;

    private Nemesis(Rack rack, Clients clients, SnapshotChurn snapshots, long seed) {
        this.rack = rack;
        this.clients = clients;
        this.snapshots = snapshots;
        random = new Random(seed);
        placement = new PlacementFaults(rack, clients, snapshots, random, this::awaitWrites);
    }

    /** The arguments are a folder, a count or {@code each}, a seed, and a pattern for the names of the faults. */
    public static void main(String[] arguments) {
        try {
            run(Path.of(arguments[0]), arguments[1], Long.parseLong(arguments[2]), arguments[3]);
            System.exit(0);
        } catch (Exception | AssertionError e) {
            e.printStackTrace(System.out);
            System.exit(1);
        }
    }

    private static void run(Path folder, String count, long seed, String only)
            throws IOException, GeneralSecurityException {
        // The log is so short that a node that returns often needs a copy. Spinning would take the processors that a
        // starting node needs.
        try (Rack rack = new Rack(
                folder,
                "cluster.log-size: 1M",
                "store.reserve: 8M",
                "pollers.spin-micros: 0",
                "cluster.election-timeout-millis: 300",
                "cluster.rebuild-after-seconds: 3")) {
            rack.startNodesAndSparesQuickly();
            rack.useFaultyDisks();
            String protocol = System.getenv().getOrDefault("PROTOCOL", "");
            try (Clients clients =
                    seed % 2 == 0 ? LoadedCluster.adopt(rack, protocol) : LoadedCluster.found(rack, protocol)) {
                PlacementFaults.createAnchor(rack);
                Nemesis nemesis;
                try (SnapshotChurn snapshots = new SnapshotChurn(rack, LoadedCluster.VOLUME)) {
                    nemesis = new Nemesis(rack, clients, snapshots, seed);
                    nemesis.strike(count, only);
                }
                nemesis.finish();
            }
        }
    }

    private List<Fault> faults() {
        List<Fault> faults = new ArrayList<>(List.of(
                new Fault("kill leader", roles -> kill(roles.leader())),
                new Fault("kill follower", roles -> kill(roles.follower())),
                new Fault("kill all", roles -> killAll(false)),
                new Fault("freeze leader", roles -> freeze(roles.leader())),
                new Fault("freeze follower", roles -> freeze(roles.follower())),
                partition(
                        "isolate leader",
                        roles -> ProcessCluster.othersThan(roles.leader())
                                .forEach(other -> rack.drop(roles.leader(), "ip saddr " + rack.address(other)))),
                partition("silence leader", roles -> rack.drop(roles.leader(), "iif eth")),
                partition(
                        "leader cannot call",
                        roles -> ProcessCluster.othersThan(roles.leader())
                                .forEach(other -> rack.cut(roles.leader(), other))),
                partition("leader cannot be called", roles -> rack.drop(roles.leader(), "tcp dport 7461")),
                partition("cut one link", roles -> rack.cut(roles.leader(), roles.follower())),
                new Fault("fail leader's disk", roles -> failDisk(roles.leader())),
                new Fault("full disk", roles -> fillDisk(roles.victim())),
                new Fault("power cut of one", roles -> cutPower(roles.victim())),
                new Fault("move", roles -> placement.moveAwayAndBack(roles.leader(), roles.victim())),
                new Fault("replicas", roles -> placement.dropAndRegainReplicas(roles.follower(), roles.victim())),
                new Fault("rebuild", roles -> placement.rebuildOnSpare(roles.victim()))));
        for (Part part : Part.values()) {
            String files = part.ofGroup(GROUP);
            faults.addAll(List.of(
                    new Fault(
                            "slow sync " + part,
                            roles -> endure(rack.disk(roles.victim()).slowSyncs(files, SLOW_SYNC))),
                    new Fault(
                            "hung sync " + part,
                            roles -> endure(rack.disk(roles.victim()).hangSyncs(files))),
                    new Fault("failed sync " + part, roles -> failSync(roles.victim(), files)),
                    new Fault("lost sync " + part, roles -> loseSyncs(roles.victim(), files)),
                    new Fault("torn write " + part, roles -> tearWrite(roles.victim(), files))));
        }
        Collections.shuffle(faults, random);
        // It comes last, to expose whatever the other faults have left in the page caches alone.
        faults.add(new Fault("power cut of all", roles -> killAll(true)));
        return faults;
    }

    private void strike(String count, String only) throws IOException {
        List<Fault> plan = new ArrayList<>();
        int rounds;
        do {
            faults().stream().filter(fault -> fault.name().matches(only)).forEach(plan::add);
            assertThat(plan).as("faults named %s", only).isNotEmpty();
            rounds = count.equals("each") ? plan.size() : Integer.parseInt(count);
        } while (plan.size() < rounds);
        for (int round = 0; round < rounds; round++) {
            System.out.printf("%3d %-24s", round + 1, plan.get(round).name());
            strike(plan.get(round));
        }
    }

    private void strike(Fault fault) throws IOException {
        long start = System.nanoTime();
        clients.speedUp();
        clients.awaitProgress();
        String leader = rack.leader();
        String follower = ProcessCluster.othersThan(leader).get(random.nextInt(2));
        Roles roles = new Roles(leader, follower, random.nextBoolean() ? leader : follower);
        System.out.printf(" leader %s, follower %s, victim %s: ", leader, follower, roles.victim());
        fault.round().run(roles);
        awaitRecovery();
        assertNoRepair();
        pauses.computeIfAbsent(fault.name(), unused -> new ArrayList<>()).add(pause);
        System.out.printf(
                "writes went on after %5d ms; whole after %5d ms%n",
                pause.toMillis(), TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start));
        for (String node : NODES) {
            rack.disk(node).deleteSpentRecords();
        }
    }

    /**
     * Writes have to go on during the fault, which then lasts a little longer. The fault meets the full load, and the
     * recovery from it a lighter one, because a long run spends most of its time there.
     */
    private void awaitWrites() {
        pause = clients.awaitProgress();
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(random.nextInt(MAX_FAULT_MILLIS)));
        clients.slowDown();
    }

    /** The digests also show that every replica has applied a new entry, which an old report would not. */
    private void awaitRecovery() {
        patiently("a whole cluster").untilAsserted(rack::assertWhole);
        rack.awaitEqualDigests();
    }

    /** A repair would hide a divergence from every later check. */
    private void assertNoRepair() throws IOException {
        assertThat(repairsOn(NODES))
                .as("lines in the logs that say '%s'", ProcessCluster.DIVERGED)
                .isEqualTo(excusedRepairs);
    }

    private long countInLogs(List<String> nodes, String text) throws IOException {
        long count = 0;
        for (String node : nodes) {
            count += rack.log(node).lines().filter(line -> line.contains(text)).count();
        }
        return count;
    }

    // Faults of processes and of the network.

    private void kill(String node) throws IOException {
        rack.kill(node);
        awaitWrites();
        rack.start(node);
    }

    private void killAll(boolean cutPower) throws IOException {
        rack.kill(NODES);
        long start = System.nanoTime();
        if (cutPower) {
            for (String node : NODES) {
                rack.disk(node).cutPower(random.nextLong());
            }
        }
        rack.start(NODES);
        clients.awaitProgress();
        pause = Duration.ofNanos(System.nanoTime() - start);
    }

    private void freeze(String node) {
        rack.freeze(node);
        awaitWrites();
        rack.thaw(node);
    }

    private Fault partition(String name, Round cut) {
        return new Fault(name, roles -> {
            cut.run(roles);
            awaitWrites();
            rack.mendNetwork();
        });
    }

    // Faults of disks.

    /** A fault that the process never met would prove nothing. */
    private void awaitHit(FaultyDisk.Fault fault) {
        patiently("a call that meets " + fault).until(() -> {
            snapshots.hurry();
            return fault.hits() > 0;
        });
    }

    /** The node has to recover without a restart. */
    private void endure(FaultyDisk.Fault fault) {
        try (fault) {
            awaitHit(fault);
            awaitWrites();
        }
    }

    private void fillDisk(String node) {
        endure(rack.disk(node).fill(FaultyDisk.EVERYTHING));
    }

    private void cutPower(String node) throws IOException {
        rack.kill(node);
        rack.disk(node).cutPower(random.nextLong());
        awaitWrites();
        rack.start(node);
    }

    private void failDisk(String node) throws IOException {
        try (FaultyDisk.Fault fault = rack.disk(node).failWrites(FaultyDisk.EVERYTHING)) {
            awaitHit(fault);
            awaitFaulted(node);
        }
        rack.start(node);
    }

    /** The restart finds the dropped pages in the cache, and only a later power cut takes them away. */
    private void failSync(String node, String files) throws IOException {
        try (FaultyDisk.Fault fault = rack.disk(node).failNextSync(files)) {
            awaitHit(fault);
            awaitFaulted(node);
        }
        rack.start(node);
    }

    /** Ends with the node killed. */
    private void awaitFaulted(String node) {
        awaitWrites();
        patiently("a report of the fault on " + node)
                .until(() -> rack.member(node, node).state() == ClusterView.MemberState.FAULTED);
        rack.kill(node);
    }

    private void tearWrite(String node, String files) throws IOException {
        try (FaultyDisk.Fault fault = rack.disk(node).tearNextWrite(files, random.nextLong())) {
            awaitHit(fault);
        }
        if (random.nextBoolean()) {
            cutPower(node);
        } else {
            kill(node);
        }
    }

    /**
     * The node loses what it has acknowledged, which only the other two can make good. Its replica may differ for once,
     * and needs a scrub to find the blocks whose content is gone.
     */
    private void loseSyncs(String node, String files) throws IOException {
        try (FaultyDisk.Fault fault = rack.disk(node).loseSyncs(files)) {
            awaitHit(fault);
            awaitWrites();
            rack.kill(node);
        }
        assertNoRepair();
        long onOthers = repairsOn(ProcessCluster.othersThan(node));
        rack.disk(node).cutPower(random.nextLong());
        awaitWrites();
        rack.start(node);
        awaitRecovery();
        scrub(node);
        awaitRecovery();
        assertThat(repairsOn(ProcessCluster.othersThan(node)))
                .as("repairs of the replicas whose disks did not lie")
                .isEqualTo(onOthers);
        excusedRepairs = repairsOn(NODES);
    }

    private long repairsOn(List<String> nodes) throws IOException {
        return countInLogs(nodes, ProcessCluster.DIVERGED);
    }

    private void scrub(String node) {
        patiently("a scrub of " + node).untilAsserted(() -> {
            Api.ScrubView scrub = rack.call(node, "POST", "/scrub", "{}", Api.ScrubView.class);
            while (scrub.state() == Api.ScrubState.RUNNING) {
                Thread.sleep(50);
                scrub = rack.call(node, "GET", "/scrub", "", Api.ScrubView.class);
            }
            assertThat(scrub.state()).as("%s", scrub).isEqualTo(Api.ScrubState.FINISHED);
            assertThat(scrub.damage()).as("what was not repaired").isEmpty();
        });
    }

    private void finish() throws IOException {
        List<History.Operation> history = clients.finish();
        rack.awaitEqualDigests();
        assertNoRepair();
        rack.assertReplicasAreIdentical();
        pauses.entrySet().stream().sorted(Map.Entry.comparingByKey()).forEach(fault -> {
            List<Duration> times = fault.getValue().stream().sorted().toList();
            System.out.printf(
                    "%-24s %3d times; pause: median %5d ms, longest %5d ms%n",
                    fault.getKey(),
                    times.size(),
                    times.get(times.size() / 2).toMillis(),
                    times.get(times.size() - 1).toMillis());
        });
        System.out.printf(
                "%d faults, %d operations (%d of unknown outcome), %d snapshots, %d copies, %d repairs after lost syncs:%n"
                        + "the history is linearizable, the digests are equal, and the replicas are identical%n",
                pauses.values().stream().mapToInt(List::size).sum(),
                history.size(),
                history.stream()
                        .filter(operation -> operation.end() == History.NEVER)
                        .count(),
                snapshots.taken(),
                countInLogs(NODES, "has caught up"),
                excusedRepairs);
    }
}
