package io.blocklane.system.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.target.cluster.ClusterView;
import io.blocklane.system.Background;
import io.blocklane.system.Shell;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Random;

/** Breaks a three-node cluster in every way, under load, and checks what its clients saw. {@code scripts/torture} runs it. */
public final class Nemesis {
    private enum Fault {
        KILL_LEADER,
        STOP_LEADER,
        ISOLATE_LEADER,
        LEADER_CANNOT_CALL,
        KILL_ALL,
        FAIL_LEADERS_DISK,
        LEADER_CANNOT_BE_CALLED,
        SILENCE_LEADER,
        CUT_ONE_LINK,
        KILL_FOLLOWER,
        STOP_FOLLOWER
    }

    private final Rack rack;
    private final Clients clients;
    private final Random random = new Random(1);
    private final Map<Fault, List<Duration>> pauses = new EnumMap<>(Fault.class);

    private Nemesis(Rack rack, Clients clients) {
        this.rack = rack;
        this.clients = clients;
    }

    public static void main(String[] arguments) {
        try {
            run(Path.of(arguments[0]), Integer.parseInt(arguments[1]));
            System.exit(0);
        } catch (Exception | AssertionError e) {
            e.printStackTrace(System.out);
            System.exit(1);
        }
    }

    private static void run(Path folder, int faults)
            throws IOException, GeneralSecurityException, InterruptedException {
        // The log is so short that a node that returns often needs a copy.
        try (Rack rack = new Rack(folder, "cluster.log-size: 1M", "store.reserve: 8M");
                Clients clients = new Clients(rack.serve("disk", 1 << 20))) {
            Nemesis nemesis = new Nemesis(rack, clients);
            for (int count = 0; count < faults; count++) {
                nemesis.strike(count);
            }
            List<History.Operation> history = clients.finish();
            assertThat(History.violations(history)).isEmpty();
            assertThat(History.violations(History.withStaleRead(history)))
                    .as("with a stale read planted")
                    .isNotEmpty();
            rack.assertReplicasAreIdentical();
            nemesis.report(history, faults);
        }
    }

    private void strike(int count) throws IOException, InterruptedException {
        clients.awaitProgress();
        rack.call(Rack.NODES.get(count % 3), "POST", "/snapshots", "{'names': ['disk@s" + count + "']}", Object.class);
        if (count >= 2) {
            rack.call("n1", "DELETE", "/snapshots/disk@s" + (count - 2), "", Object.class);
        }
        Fault fault = Fault.values()[count % Fault.values().length];
        String leader = rack.leader();
        List<String> followers = new ArrayList<>(
                Rack.NODES.stream().filter(node -> !node.equals(leader)).toList());
        Collections.shuffle(followers, random);
        Background.Work heal = inject(fault, leader, followers);
        if (fault != Fault.KILL_ALL) {
            Duration pause = clients.awaitProgress();
            pauses.computeIfAbsent(fault, unused -> new ArrayList<>()).add(pause);
            System.out.printf("%3d %-24s writes went on after %5d ms%n", count + 1, fault, pause.toMillis());
            Thread.sleep(random.nextInt(3000));
        }
        heal.run();
        rack.awaitWhole();
    }

    /** Returns what heals it. */
    private Background.Work inject(Fault fault, String leader, List<String> followers) {
        List<String> victim =
                List.of(fault == Fault.KILL_FOLLOWER || fault == Fault.STOP_FOLLOWER ? followers.get(0) : leader);
        switch (fault) {
            case KILL_LEADER, KILL_FOLLOWER, KILL_ALL -> {
                List<String> killed = fault == Fault.KILL_ALL ? Rack.NODES : victim;
                rack.kill(killed);
                return () -> rack.start(killed);
            }
            case STOP_LEADER, STOP_FOLLOWER -> {
                Shell.run("kill -STOP $1", rack.pid(victim.get(0)));
                return () -> Shell.run("kill -CONT $1", rack.pid(victim.get(0)));
            }
            case FAIL_LEADERS_DISK -> {
                // From now on, each of its writes to a file fails.
                Shell.run("prlimit --pid $1 --fsize=0", rack.pid(leader));
                return () -> {
                    await().atMost(Rack.PATIENCE)
                            .until(() -> rack.view(followers.get(0)).groups().get(1).members().stream()
                                    .anyMatch(member -> member.node().equals(leader)
                                            && member.state() == ClusterView.MemberState.FAULTED));
                    rack.kill(victim);
                    rack.start(victim);
                };
            }
            case ISOLATE_LEADER ->
                rack.drop(
                        leader,
                        "ip saddr { " + Rack.address(followers.get(0)) + ", " + Rack.address(followers.get(1)) + " }");
            case SILENCE_LEADER -> rack.drop(leader, "iif eth");
            case LEADER_CANNOT_CALL -> followers.forEach(follower -> rack.cut(leader, follower));
            case LEADER_CANNOT_BE_CALLED -> rack.drop(leader, "tcp dport 7461");
            case CUT_ONE_LINK -> rack.cut(leader, followers.get(0));
        }
        return rack::mendNetwork;
    }

    private void report(List<History.Operation> history, int faults) throws IOException {
        long copies = 0;
        for (String node : Rack.NODES) {
            copies += Files.readString(rack.folder.resolve(node + ".log"))
                    .lines()
                    .filter(line -> line.contains("has caught up"))
                    .count();
        }
        System.out.printf(
                "%d faults, %d operations (%d of unknown outcome), %d copies: linearizable, and the replicas are identical%n",
                faults,
                history.size(),
                history.stream()
                        .filter(operation -> operation.end() == History.NEVER)
                        .count(),
                copies);
        pauses.forEach((fault, times) -> {
            Collections.sort(times);
            System.out.printf(
                    "%-24s pause: median %5d ms, longest %5d ms%n",
                    fault,
                    times.get(times.size() / 2).toMillis(),
                    times.get(times.size() - 1).toMillis());
        });
    }
}
