package io.blocklane.internal.server.admin;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.ClusterView;
import io.blocklane.internal.api.Verification;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.ClusterChanges;
import io.blocklane.internal.server.cluster.Cluster;
import io.blocklane.internal.server.common.IpAddresses;
import io.blocklane.internal.server.config.Setting;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Implements the API's operations on a cluster's nodes and groups. */
final class ClusterAdmin {
    private final @Nullable Cluster cluster;

    ClusterAdmin(@Nullable Cluster cluster) {
        this.cluster = cluster;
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

    Verification verify() throws IOException {
        return require().queries().verify();
    }

    void requireNvme() {
        if (cluster != null) {
            cluster.queries().requireNvme();
        }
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
            throw CatalogException.conflict("this is a single server: see `blocklane cluster init`");
        }
        return cluster;
    }
}
