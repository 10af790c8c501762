package io.blocklane.internal.server.admin;

import io.blocklane.internal.server.backup.Backups;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.cluster.Cluster;
import io.blocklane.internal.server.export.Exports;
import io.blocklane.internal.server.volume.Drives;
import io.blocklane.internal.server.volume.StoreMonitor;
import io.blocklane.internal.server.volume.Volumes;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The operations behind the API, independent of HTTP. A change blocks until it is durable. */
public final class Administration {
    private final VolumeAdmin volumes;
    private final AccessAdmin access;
    private final DriveOperations drives;
    private final Backups backups;
    private final Scrubber scrubber;
    private final HealthCheck health;
    private final StatusReport status;
    private final WholeCluster wholeCluster;
    private final Metrics metrics;
    private final ClusterAdmin cluster;
    private final Catalog catalog;

    public Administration(
            Catalog catalog,
            Volumes store,
            StoreMonitor monitor,
            Drives serverDrives,
            Exports exports,
            @Nullable Cluster node,
            Supplier<PortalState> portals,
            Adopter adopter) {
        this.catalog = catalog;
        cluster = new ClusterAdmin(node, adopter);
        Consumer<VolumeEntry> requireDetached = volume -> exports.userOf(volume.id())
                .or(() -> cluster.userElsewhere(volume.id()))
                .ifPresent(user -> {
                    throw CatalogException.conflict("volume '" + volume.name() + "' is attached by " + user
                            + ": detach it, or delete its export, first");
                });
        drives = new DriveOperations(catalog, serverDrives);
        volumes = new VolumeAdmin(catalog, store, serverDrives, cluster, requireDetached);
        access = new AccessAdmin(
                catalog,
                store,
                () -> portals.get().advertised(),
                exports.lanes().all(),
                cluster::requireNvme);
        backups = new Backups(catalog, store, requireDetached);
        scrubber = new Scrubber(catalog::state, store);
        health = new HealthCheck(
                catalog, store, monitor, cluster::status, portals, exports.takeovers(), () -> DriveProblems.of(drives));
        status = new StatusReport(exports, health, portals);
        wholeCluster = new WholeCluster(status, store, scrubber, node);
        metrics = new Metrics(exports, health, volumes, drives, cluster);
    }

    public VolumeAdmin volumes() {
        return volumes;
    }

    public AccessAdmin access() {
        return access;
    }

    public Scrubber scrubber() {
        return scrubber;
    }

    Catalog catalog() {
        return catalog;
    }

    ClusterAdmin cluster() {
        return cluster;
    }

    DriveOperations drives() {
        return drives;
    }

    Backups backups() {
        return backups;
    }

    HealthCheck health() {
        return health;
    }

    StatusReport status() {
        return status;
    }

    WholeCluster wholeCluster() {
        return wholeCluster;
    }

    Metrics metrics() {
        return metrics;
    }
}
