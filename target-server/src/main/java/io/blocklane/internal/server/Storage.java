package io.blocklane.internal.server;

import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.cluster.Cluster;
import io.blocklane.internal.server.cluster.node.NodeOptions;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.server.config.ConfigException;
import io.blocklane.internal.server.export.Exports;
import io.blocklane.internal.server.export.Lanes;
import io.blocklane.internal.server.export.reservation.LocalReservations;
import io.blocklane.internal.server.export.reservation.ReplicatedReservations;
import io.blocklane.internal.server.pool.Pool;
import io.blocklane.internal.server.pool.StoppedPool;
import io.blocklane.internal.server.pool.drive.DriveLabel;
import io.blocklane.internal.server.pool.drive.DriveStores;
import io.blocklane.internal.server.pool.state.PoolOptions;
import io.blocklane.internal.server.store.StoreDirectory;
import io.blocklane.internal.server.store.device.StoreDamagedException;
import io.blocklane.internal.server.volume.Drives;
import io.blocklane.internal.server.volume.StoreMonitor;
import io.blocklane.internal.server.volume.Volumes;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The storage behind a server: a pool of drives, or this node's part of a cluster.
 *
 * @param cluster null on a single server, which loads none of the cluster's code
 * @param nvmeByDefault see {@link NvmeDefault}. A new cluster has NVMe in its nodes' configuration instead
 */
public record Storage(
        Catalog catalog,
        Volumes volumes,
        StoreMonitor monitor,
        Drives drives,
        Exports exports,
        @Nullable Cluster cluster,
        BooleanSupplier isSynced,
        boolean nvmeByDefault) {
    /**
     * @param opened receives each part that the caller must close later
     * @param watches receives what the caller must run regularly
     */
    static Storage open(Config config, Consumer<Closeable> opened, Consumer<Runnable> watches) throws IOException {
        requireMatchingDirectory(config);
        Lanes lanes = new Lanes(config.lanes());
        if (config.isSet(Config.NODE)) {
            NodeOptions options = NodeOptions.of(config, Server.storeOptions(config));
            NodeCertificate certificate = NodeCertificate.load(config);
            watches.accept(certificate.watch());
            Cluster cluster = new Cluster(options, certificate.trust());
            opened.accept(cluster);
            // A node always counts as synced, because every acknowledged write is in the logs of a quorum.
            return new Storage(
                    cluster.catalog(),
                    cluster.volumes(),
                    cluster.monitor(),
                    cluster.drives(),
                    new Exports(cluster.catalog(), new ReplicatedReservations(), lanes, config.connectionsPerHost()),
                    cluster,
                    () -> true,
                    false);
        }
        Pool store = new Pool(poolOptions(config));
        opened.accept(store);
        boolean nvmeByDefault = NvmeDefault.isOn(store);
        Catalog catalog = new Catalog(store, store);
        store.start();
        return new Storage(
                catalog,
                store,
                store,
                store,
                new Exports(catalog, new LocalReservations(store), lanes, config.connectionsPerHost()),
                null,
                store::isSynced,
                nvmeByDefault);
    }

    public static PoolOptions poolOptions(Config config) throws ConfigException {
        return new PoolOptions(
                homeOf(config),
                config.get(Config.WITNESS_DIR).toAbsolutePath().normalize(),
                Duration.ofMillis(config.get(Config.STALL_MILLIS)),
                PoolOptions.CURSOR_INTERVAL,
                Server.storeOptions(config),
                DriveStores.ON_DISK);
    }

    static Path homeOf(Config config) {
        return config.get(Config.DATA_DIR).toAbsolutePath().normalize();
    }

    /** The directories of a single server's drives that are online. */
    List<Path> directories() {
        return drives instanceof Pool pool ? pool.directories() : List.of();
    }

    void onDrivesChanged(Runnable listener) {
        if (drives instanceof Pool pool) {
            pool.onDrivesChanged(listener);
        }
    }

    /** Whether every server that shares the volumes knows NVMe. */
    boolean knowsNvme() {
        return cluster == null || cluster.queries().hasNvme();
    }

    /** Throws if the server would refuse its data directory. Changes nothing on disk. */
    public static void inspect(Config config) throws IOException {
        requireMatchingDirectory(config);
        Path directory = config.get(Config.DATA_DIR);
        try {
            StoreDirectory.checkFormat(config.isSet(Config.NODE) ? NodeOptions.catalogIn(directory) : directory);
        } catch (StoreDamagedException e) {
            // Damage does not stop a cluster node, which repairs its replicas itself, or a pool that has other drives.
            if (!config.isSet(Config.NODE) && DriveLabel.read(directory).isEmpty()) {
                throw e;
            }
        }
    }

    /**
     * Refuses to run a cluster node on a single server's data directory, or the reverse. Each would mistake the other's
     * directory for an empty one.
     */
    public static void requireMatchingDirectory(Config config) throws IOException {
        Path directory = config.get(Config.DATA_DIR);
        Adoption.requireFinished(config);
        if (config.isSet(Config.NODE) && StoreDirectory.exists(directory)) {
            throw new IOException(
                    directory
                            + " holds a single server's volumes: give the node a new data-dir, or see `blocklane cluster init --adopt`");
        }
        if (!config.isSet(Config.NODE) && Files.exists(NodeOptions.groupsIn(directory))) {
            throw new IOException(directory + " belongs to a node of a cluster: name its configuration with --config");
        }
    }

    /**
     * Applies {@link StoreDirectory#requireIntact} to the stores of a stopped single server. A cluster node is not
     * checked, because it repairs its replicas itself.
     */
    public static void requireIntact(Config config) throws IOException {
        Path directory = config.get(Config.DATA_DIR);
        if (config.isSet(Config.NODE)) {
            return;
        }
        Optional<StoppedPool> pool = StoppedPool.find(poolOptions(config));
        if (pool.isPresent()) {
            List<String> problems = Stream.concat(pool.get().findLosses().stream(), pool.get().absentDrives().stream())
                    .toList();
            if (!problems.isEmpty()) {
                throw new IOException(String.join(". ", problems) + ": see docs/guides/drives.md");
            }
        } else if (StoreDirectory.exists(directory)) {
            StoreDirectory.requireIntact(directory);
        }
    }
}
