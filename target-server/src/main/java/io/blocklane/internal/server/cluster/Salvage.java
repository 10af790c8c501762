package io.blocklane.internal.server.cluster;

import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** Decides whether a group whose quorum an administrator has given up goes on from this node's replica. */
final class Salvage {
    private static final Comparator<Map.Entry<String, NodeReport.Log>> LONGEST_LOG =
            Map.Entry.<String, NodeReport.Log>comparingByValue(Comparator.comparingLong(NodeReport.Log::lastTerm)
                            .thenComparingLong(NodeReport.Log::lastIndex))
                    .thenComparing(Map.Entry.comparingByKey());

    private final Node node;
    private final Group group;
    private volatile List<String> abandoned = List.of();
    private volatile long abandonedAt;

    Salvage(Node node, Group group) {
        this.node = node;
        this.group = group;
    }

    /** For the catalog's group, which cannot record their removal before it has a leader. It soon lapses. */
    void abandon(List<String> lost) {
        abandonedAt = System.nanoTime();
        abandoned = List.copyOf(lost);
    }

    /** Whether the lost nodes leave no quorum, all others have reported, and this one has the longest log. */
    boolean fallsTo(Replica own, Member joined) {
        List<String> givenUp =
                System.nanoTime() - abandonedAt < node.options().patience().toNanos() ? abandoned : List.of();
        if (group.number() == Group.CATALOG && givenUp.isEmpty()) {
            return false;
        }
        Predicate<String> left =
                name -> !givenUp.contains(name) && !node.map().removed().contains(name);
        // A replica that was away knows voters that have since left in good order, and none of those that came.
        boolean outdated = node.map()
                .group(group.number())
                .filter(plan -> plan.settledAt() > own.applied().index())
                .isPresent();
        List<List<String>> voters = outdated ? List.of(group.holders()) : joined.voters();
        Map<String, NodeReport.Log> logs = node.gossip().logs(group.number());
        return voters.stream().anyMatch(set -> set.stream().filter(left).count() <= set.size() / 2)
                && voters.stream().flatMap(List::stream).filter(left).allMatch(logs::containsKey)
                && logs.values().stream().noneMatch(NodeReport.Log::leader)
                && logs.entrySet().stream()
                        .max(LONGEST_LOG)
                        .filter(best -> best.getKey().equals(node.name()))
                        .isPresent();
    }

    /** Whether the node is removed, or an administrator is removing it by force just now. */
    boolean isGivenUp(String name) {
        return node.map().removed().contains(name)
                || (abandoned.contains(name)
                        && System.nanoTime() - abandonedAt
                                < node.options().patience().toNanos());
    }
}
