package io.blocklane.internal.server.cluster;

import io.blocklane.internal.server.catalog.ClusterChanges;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What a leader does besides serving: it moves its group to the nodes that the catalog wants, and passes the lead on. */
final class Steering {
    private static final Logger LOG = LoggerFactory.getLogger(Steering.class);
    /** Enough runs to be older than any report. */
    private static final int RECENT_RUNS = 8;

    private final Node node;
    private final Group group;
    private final Streak sameHeir = new Streak();
    private final Deque<Long> recentlyApplied = new ArrayDeque<>();
    private CompletableFuture<?> changingVoters = CompletableFuture.completedFuture(true);
    private CompletableFuture<?> reporting = CompletableFuture.completedFuture(true);

    Steering(Node node, Group group) {
        this.node = node;
        this.group = group;
    }

    void run(Replica replica, Member member) throws IOException {
        Position position = replica.applied();
        recentlyApplied.add(position.index());
        if (recentlyApplied.size() > RECENT_RUNS) {
            recentlyApplied.remove();
        }
        if (position.joint() || !changingVoters.isDone()) {
            // Ratis takes a new voter only once that has appended an entry, and the group may be idle.
            Optional.ofNullable(group.serving()).ifPresent(Leadership::holdsLease);
            return;
        }
        Set<String> voters = position.voters().keySet();
        report(voters, position.index());
        Map<String, String> next = nextVoters(position);
        if (!next.keySet().equals(voters)
                && next.keySet().stream().filter(this::isFollowing).count() > next.size() / 2) {
            changingVoters = member.changeVoters(next)
                    .thenRun(() -> LOG.info("Group {} is now on {}", group.number(), new TreeSet<>(next.keySet())));
            return;
        }
        String heir = heirs(replica)
                .filter(this::isVerified)
                .findFirst()
                .filter(best -> merit().compare(best, node.name()) > 0)
                .orElse(null);
        // Each change of leader pauses the hosts, so it waits for things to settle, unless there is no point.
        boolean urgent = !isWelcome(node.name()) || !replica.hasVolumes();
        if (sameHeir.lasts(heir, urgent ? Duration.ZERO : node.options().patience())) {
            LOG.info("This node passes the lead of group {} to {}", group.number(), heir);
            group.handOver(heir);
            sameHeir.lasts(null, Duration.ZERO);
        }
    }

    private void report(Set<String> voters, long index) {
        if (group.number() != Group.CATALOG
                && !voters.equals(Set.copyOf(group.holders()))
                && group.serving() != null
                && reporting.isDone()) {
            reporting = node.record(new ClusterChanges.Settle(
                    group.number(), voters.stream().sorted().toList(), index));
        }
    }

    /** Nobody leaves until all who should come have their copies, and those are verified. The leader leaves only as a follower. */
    private Map<String, String> nextVoters(Position position) {
        List<String> wanted = group.wanted();
        Map<String, String> next = new HashMap<>(node.addresses());
        next.keySet()
                .removeIf(
                        name -> !wanted.contains(name) || !(position.voters().containsKey(name) || isFollowing(name)));
        boolean complete = !wanted.isEmpty()
                && next.size() == wanted.size()
                && wanted.stream().filter(this::isVerified).count() > wanted.size() / 2
                && wanted.stream().filter(this::isFollowing).allMatch(this::isVerified);
        position.voters().forEach((name, address) -> {
            // A voter that this node's catalog has yet to hear of stays.
            boolean known = node.addresses().containsKey(name);
            if (name.equals(node.name()) || (!node.map().removed().contains(name) && !(complete && known))) {
                next.put(name, address);
            }
        });
        return next;
    }

    private boolean isFollowing(String name) {
        return node.gossip().log(name, group.number()).isPresent();
    }

    private boolean isVerified(String name) {
        return node.gossip().isVerified(name, group.number());
    }

    private boolean isWelcome(String name) {
        return node.map().isActive(name) && group.wanted().contains(name);
    }

    /** The followers that could lead now, best first. */
    Stream<String> heirs(Replica replica) {
        long recent = Objects.requireNonNullElse(recentlyApplied.peek(), -1L);
        return replica.applied().voters().keySet().stream()
                .filter(name -> !name.equals(node.name()) && isFollowing(name))
                .filter(name -> Optional.ofNullable(node.gossip().reports().get(name))
                        .filter(report -> report.catalog() >= replica.number(Request.Advance.CATALOG_VERSION))
                        .isPresent())
                .filter(name -> node.gossip()
                        .replica(name, group.number())
                        .filter(part -> part.applied() >= recent && part.fault() == null)
                        .isPresent())
                .sorted(merit().reversed());
    }

    /** Hosts come before balance: one that has no path to the leader has no volume. */
    private Comparator<String> merit() {
        Map<String, NodeReport> reports = Map.copyOf(node.gossip().reports());
        Function<String, Optional<NodeReport>> report = name -> Optional.ofNullable(reports.get(name));
        String balanced = node.map().balancedLeaders().get(group.number());
        return Comparator.comparing(this::isWelcome)
                .thenComparing(
                        name -> report.apply(name).filter(NodeReport::hasRoom).isPresent())
                .thenComparing(name -> report.apply(name)
                        .map(one -> one.hosts().get(group.number()))
                        .orElse(0))
                .thenComparing(name -> name.equals(balanced));
    }
}
