package io.blocklane.internal.server.admin;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.ClusterView;
import io.blocklane.internal.api.Verification;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.ClusterChanges;
import io.blocklane.internal.server.catalog.MoveRequest;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.cluster.Cluster;
import io.blocklane.internal.server.cluster.VolumeMoves;
import io.blocklane.internal.server.common.IpAddresses;
import io.blocklane.internal.server.config.Setting;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Implements the API's operations on a cluster's nodes and groups. */
final class ClusterAdmin {
    private final @Nullable Cluster cluster;

    private final Adopter adopter;

    ClusterAdmin(@Nullable Cluster cluster, Adopter adopter) {
        this.cluster = cluster;
        this.adopter = adopter;
    }

    ClusterView adopt(Api.Adoption request) throws IOException {
        if (cluster != null) {
            throw CatalogException.conflict("the server is a node of a cluster already");
        }
        adopter.accept(request);
        return status();
    }

    ClusterView status() {
        return cluster == null ? ClusterView.NONE : cluster.view();
    }

    ClusterView freshStatus() {
        return cluster == null ? ClusterView.NONE : cluster.freshView();
    }

    ClusterView setMaintenance(String name, boolean maintenance) throws IOException {
        require().nodes().setMaintenance(name, maintenance);
        return status();
    }

    ClusterView rebalance() throws IOException {
        require().nodes().rebalance();
        return status();
    }

    void move(String volume, Api.NewMove request) throws IOException {
        VolumeMoves moves = require().moves();
        List<MoveRequest.Goal> goals = Stream.<Optional<MoveRequest.Goal>>of(
                        Optional.ofNullable(request.groupWith()).map(MoveRequest.GroupWith::new),
                        Optional.ofNullable(request.leaveGroup()).map(MoveRequest.Leave::new),
                        Optional.ofNullable(request.replicas())
                                .map(count -> moves.replicas(volume, count, request.wholeGroup())))
                .flatMap(Optional::stream)
                .toList();
        if (goals.size() != 1) {
            throw CatalogException.invalid("set one of 'group_with', 'leave_group' and 'replicas'");
        }
        if (request.wholeGroup() && request.replicas() == null) {
            throw CatalogException.invalid("only the number of replicas can be changed for a whole group");
        }
        moves.start(volume, goals.get(0), DriveOperations.checked(request.rate()), request.force());
    }

    void cancelMove(String volume) throws IOException {
        require().moves().cancel(volume);
    }

    Optional<Api.MoveView> moveOf(CatalogState state, VolumeEntry volume) {
        return cluster == null ? Optional.empty() : cluster.moves().view(state, volume);
    }

    void requireSnapshotCuts() {
        require().queries().requireSnapshotCuts();
    }

    Verification verify() throws IOException {
        return require().queries().verify();
    }

    void requireNvme() {
        if (cluster != null) {
            cluster.queries().requireNvme();
        }
    }

    void requireManagement() {
        if (cluster != null) {
            cluster.queries().requireManagement();
        }
    }

    /** Whether every node can read schedules and the records of scrubs. */
    boolean hasManagement() {
        return cluster == null || cluster.queries().hasManagement();
    }

    boolean runsSchedules() {
        return cluster == null || cluster.queries().leadsCatalog();
    }

    long copiedBytes() {
        return cluster == null ? 0 : cluster.repairs().copiedBytes().sum();
    }

    long repairedBlocks() {
        return cluster == null ? 0 : cluster.repairs().repairedBlocks().sum();
    }

    Optional<String> userElsewhere(long volume) {
        return cluster == null ? Optional.empty() : cluster.queries().userElsewhere(volume);
    }

    ClusterView add(Api.NewNode request) throws IOException {
        String address;
        try {
            address = IpAddresses.format(Setting.nodeAddress(ApiValues.required(request.address(), "address")));
        } catch (IllegalArgumentException e) {
            throw CatalogException.invalid(String.valueOf(e.getMessage()));
        }
        require().nodes().add(ApiValues.required(request.name(), "name"), address, request.replaces());
        return status();
    }

    ClusterView drain(String name, boolean drain) throws IOException {
        require().nodes().drain(name, drain);
        return status();
    }

    ClusterView remove(Api.NodeRemoval request) throws IOException {
        List<String> names = ApiValues.required(request.names(), "names").stream()
                .map(String::valueOf)
                .toList();
        if (names.isEmpty()) {
            throw CatalogException.invalid("name at least one node");
        }
        if (request.deleteVolumes() && !request.force()) {
            throw CatalogException.invalid("volumes are deleted only with nodes that are lost: add force");
        }
        require()
                .nodes()
                .remove(
                        names,
                        request.deleteVolumes()
                                ? ClusterChanges.Loss.VOLUMES
                                : request.force() ? ClusterChanges.Loss.NODES : ClusterChanges.Loss.NONE);
        return status();
    }

    private Cluster require() {
        if (cluster == null) {
            throw CatalogException.conflict("this is a single server: see `blocklane cluster init --adopt`");
        }
        return cluster;
    }
}
