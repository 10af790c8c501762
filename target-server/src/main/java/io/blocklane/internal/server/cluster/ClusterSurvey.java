package io.blocklane.internal.server.cluster;

import io.blocklane.internal.api.ClusterView;
import io.blocklane.internal.api.ClusterView.GroupState;
import io.blocklane.internal.api.ClusterView.MemberState;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.catalog.ReplicaPlanner;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.cluster.group.Group;
import io.blocklane.internal.server.cluster.membership.Gossip;
import io.blocklane.internal.server.cluster.membership.Membership;
import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.rpc.NodeReport;
import io.blocklane.internal.server.volume.Replication;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Builds the {@link ClusterView} from the catalog and the nodes' latest reports. It sends no request, so it works
 * without a quorum.
 */
record ClusterSurvey(NodeContext node, String clusterId, Membership membership, Gossip gossip, Groups groups) {
    ClusterView view() {
        CatalogState catalog = membership.catalog().state();
        Map<Integer, List<String>> volumes = catalog.volumes().values().stream()
                .filter(entry -> !entry.isSnapshot())
                .collect(Collectors.groupingBy(
                        VolumeEntry::group, Collectors.mapping(VolumeEntry::name, Collectors.toList())));
        Set<Integer> crowded = ReplicaPlanner.crowdedGroups(catalog.cluster());
        Group first = groups.get(ClusterMap.CATALOG_GROUP);
        List<ClusterView.GroupView> views = Stream.concat(
                        Stream.of(view(
                                first,
                                Math.max(ClusterMap.MIN_NODES, first.holders().size()),
                                List.of(),
                                false)),
                        catalog.cluster().groups().stream()
                                .map(plan -> view(
                                        groups.get(plan.number()),
                                        plan.replicas(),
                                        volumes.getOrDefault(plan.number(), List.of()),
                                        crowded.contains(plan.number()))))
                .toList();
        return new ClusterView(
                clusterId,
                node.name(),
                catalog.cluster().level(),
                membership.addresses().entrySet().stream()
                        .map(one -> view(one.getKey(), one.getValue(), views.subList(1, views.size())))
                        .toList(),
                views,
                new StopRisks(gossip.reports(), views).find());
    }

    private ClusterView.NodeView view(String name, String address, List<ClusterView.GroupView> groups) {
        Optional<NodeReport> report = Optional.ofNullable(gossip.reports().get(name));
        return new ClusterView.NodeView(
                name,
                address,
                membership
                        .map()
                        .find(name)
                        .map(known ->
                                ClusterView.NodeState.valueOf(known.state().name()))
                        .orElse(
                                name.equals(node.name())
                                        ? ClusterView.NodeState.JOINING
                                        : ClusterView.NodeState.ACTIVE),
                report.isPresent(),
                gossip.problem(name).orElse(null),
                report.map(NodeReport::version).orElse(null),
                report.map(NodeReport::level).orElse(null),
                report.map(NodeReport::used).orElse(0L),
                report.map(NodeReport::available).orElse(0L),
                (int) groups.stream().filter(group -> group.hasMember(name)).count(),
                (int) groups.stream()
                        .filter(group -> name.equals(group.leader()))
                        .count(),
                membership.map().find(name).map(ClusterMap.Node::rack).orElse(null),
                membership.map().find(name).filter(ClusterMap.Node::maintenance).isPresent());
    }

    private ClusterView.GroupView view(Group group, int replicas, List<String> volumes, boolean crowded) {
        String leader = group.leader();
        List<ClusterView.MemberView> members = Stream.concat(group.holders().stream(), group.wanted().stream())
                .distinct()
                .sorted()
                .map(name -> view(group, name, leader))
                .toList();
        long working = members.stream().filter(ClusterView.MemberView::works).count();
        boolean differ = replicasDiffer(group);
        GroupState state;
        if (leader == null && group.number() != ClusterMap.CATALOG_GROUP && volumes.isEmpty()) {
            // No host waits for a group whose volumes are all deleted.
            state = GroupState.DEGRADED;
        } else if (leader == null) {
            state = group.role() == Replication.Role.NO_QUORUM ? GroupState.NO_QUORUM : GroupState.ELECTING;
        } else if (working < replicas || differ) {
            state = GroupState.DEGRADED;
        } else {
            state = Set.copyOf(group.holders()).equals(Set.copyOf(group.wanted())) ? GroupState.OK : GroupState.MOVING;
        }
        boolean full = leader != null && !volumes.isEmpty() && !group.hasRoomUnder(leader);
        return new ClusterView.GroupView(
                group.number(), state, replicas, leader, volumes, members, differ, full, crowded);
    }

    private boolean replicasDiffer(Group group) {
        Map<String, NodeReport.Verification> contents = gossip.contents(group.number());
        contents.keySet().retainAll(group.holders());
        return contents.values().stream()
                .anyMatch(one -> one.standing() == NodeReport.Standing.DIVERGED
                        || contents.values().stream().anyMatch(one::contradicts));
    }

    private ClusterView.MemberView view(Group group, String name, @Nullable String leader) {
        NodeReport.ReplicaReport part = gossip.replica(name, group.number()).orElse(null);
        if (part == null) {
            return new ClusterView.MemberView(
                    name,
                    gossip.reports().containsKey(name) ? MemberState.WAITING : MemberState.DOWN,
                    0,
                    0,
                    null,
                    null,
                    null);
        }
        Optional<NodeReport.ReplicaReport> leading =
                Optional.ofNullable(leader).flatMap(one -> gossip.replica(one, group.number()));
        NodeReport.Progress copy = part.copy();
        MemberState state = name.equals(leader)
                ? MemberState.LEADER
                : stateOf(name, part, leading.map(NodeReport.ReplicaReport::log).orElse(null));
        ClusterView.Shortfall shortfall = null;
        if (state == MemberState.FOLLOWER && leader != null && !group.lag().isCurrent(name)) {
            shortfall = ClusterView.Shortfall.BEHIND;
        } else if ((state == MemberState.FOLLOWER || state == MemberState.LEADER)
                && !gossip.isVerified(name, group.number())) {
            shortfall = ClusterView.Shortfall.UNVERIFIED;
        }
        return new ClusterView.MemberView(
                name,
                state == MemberState.FOLLOWER && shortfall != null ? MemberState.WAITING : state,
                leading.map(ahead -> Math.max(0, ahead.applied() - part.applied()))
                        .orElse(0L),
                part.bytes(),
                copy == null ? null : new ClusterView.CopyView(copy.bytes(), copy.total(), copy.secondsLeft()),
                part.fault(),
                shortfall);
    }

    private static MemberState stateOf(String name, NodeReport.ReplicaReport part, NodeReport.@Nullable Log leader) {
        if (part.copy() != null) {
            return MemberState.COPYING;
        }
        if (part.fault() != null) {
            return MemberState.FAULTED;
        }
        NodeReport.Log log = part.log();
        boolean follows = log != null
                && (leader == null
                        || (leader.voters().contains(name)
                                && log.lastTerm() >= leader.term()
                                && log.lastIndex() + 1 >= leader.start()));
        return follows ? MemberState.FOLLOWER : MemberState.WAITING;
    }
}
