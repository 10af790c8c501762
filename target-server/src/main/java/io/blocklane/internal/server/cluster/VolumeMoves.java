package io.blocklane.internal.server.cluster;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.DriveApi;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.catalog.GroupMove;
import io.blocklane.internal.server.catalog.MoveChanges;
import io.blocklane.internal.server.catalog.MoveRequest;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.cluster.membership.Feature;
import io.blocklane.internal.server.cluster.membership.FeatureLevel;
import io.blocklane.internal.server.cluster.membership.Gossip;
import io.blocklane.internal.server.cluster.membership.Membership;
import io.blocklane.internal.server.cluster.rpc.NodeReport;
import io.blocklane.internal.server.volume.Replication;
import java.io.IOException;
import java.util.Comparator;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What an admin can do to a volume's group and replicas, and how far such a change has come. */
public final class VolumeMoves {
    private static final Logger LOG = LoggerFactory.getLogger(VolumeMoves.class);

    private final Catalog catalog;
    private final Membership membership;
    private final Groups groups;
    private final Gossip gossip;

    VolumeMoves(Catalog catalog, Membership membership, Groups groups, Gossip gossip) {
        this.catalog = catalog;
        this.membership = membership;
        this.groups = groups;
        this.gossip = gossip;
    }

    public MoveRequest.Goal replicas(String volume, int count, boolean wholeGroup) {
        return new MoveRequest.Replicas(
                count,
                wholeGroup,
                groups.get(catalog.state().volume(volume).group()).leader());
    }

    public void start(String volume, MoveRequest.Goal goal, @Nullable Long rate, boolean force) throws IOException {
        FeatureLevel.of(membership.catalog(), gossip).require(Feature.GROUP_MOVES);
        if (catalog.apply(new MoveRequest(volume, goal, rate, force, catalog.freeSpace()))) {
            LOG.info("Changing the placement of volume {}", Names.fold(volume));
        }
    }

    public void cancel(String volume) throws IOException {
        if (catalog.apply(new MoveChanges.Cancel(volume))) {
            LOG.info("Cancelled the move of volume {}", Names.fold(volume));
        }
    }

    /** Describes the volume's move, or else the change of its group's nodes. It is empty if neither is under way. */
    public Optional<Api.MoveView> view(CatalogState state, VolumeEntry volume) {
        GroupMove move = state.moveOf(volume).orElse(null);
        return move != null
                ? state.cluster().group(move.to()).map(group -> view(move, group))
                : state.cluster()
                        .group(volume.group())
                        .filter(group -> !Set.copyOf(group.wanted()).equals(Set.copyOf(group.holders())))
                        .map(this::view);
    }

    private Api.MoveView view(GroupMove move, ClusterMap.Group group) {
        Optional<NodeReport.MoveReport> report = Optional.ofNullable(
                        groups.get(move.to()).leader())
                .map(gossip.reports()::get)
                .map(leader -> leader.moves().get(move.serial()));
        return new Api.MoveView(
                group.number(),
                group.replicas(),
                report.map(one -> new DriveApi.Progress(one.bytes(), one.total(), one.secondsLeft()))
                        .orElse(null),
                report.map(NodeReport.MoveReport::problem)
                        .or(() -> quorumProblem(group))
                        .orElse(null));
    }

    private Api.MoveView view(ClusterMap.Group group) {
        return new Api.MoveView(
                group.number(),
                group.replicas(),
                group.wanted().stream()
                        .flatMap(name ->
                                gossip.replica(name, group.number()).map(NodeReport.ReplicaReport::copy).stream())
                        .min(Comparator.comparingLong(NodeReport.Progress::bytes))
                        .map(copy -> new DriveApi.Progress(copy.bytes(), copy.total(), copy.secondsLeft()))
                        .orElse(null),
                quorumProblem(group)
                        .or(() -> group.wanted().stream()
                                .flatMap(name -> replicaProblem(name, group).stream())
                                .findFirst())
                        .orElse(null));
    }

    private Optional<String> quorumProblem(ClusterMap.Group group) {
        return groups.get(group.number()).role() == Replication.Role.NO_QUORUM
                ? Optional.of("group " + group.number() + " has no quorum")
                : Optional.empty();
    }

    private Optional<String> replicaProblem(String node, ClusterMap.Group group) {
        if (!gossip.reports().containsKey(node)) {
            return Optional.of("node " + node + " is down");
        }
        return gossip.replica(node, group.number())
                .map(NodeReport.ReplicaReport::fault)
                .map(fault -> "the replica on node " + node + " is faulted: " + fault);
    }
}
