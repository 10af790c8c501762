package io.blocklane.internal.server.adoption;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.api.AdminCredentials;
import io.blocklane.internal.server.adoption.AdoptionSurvey.DrivePlan;
import io.blocklane.internal.server.catalog.AdoptedCatalog;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogRecords;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.cluster.membership.CatalogCopy;
import io.blocklane.internal.server.cluster.membership.Feature;
import io.blocklane.internal.server.cluster.node.NodeDrives;
import io.blocklane.internal.server.cluster.node.NodeOptions;
import io.blocklane.internal.server.cluster.replica.FirstReplica;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.export.reservation.ReplicatedReservations;
import io.blocklane.internal.server.pool.Pool;
import io.blocklane.internal.server.pool.drive.DriveLabel;
import io.blocklane.internal.server.pool.drive.JsonFile;
import io.blocklane.internal.server.pool.state.PoolOptions;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.store.StoreDirectory;
import io.blocklane.internal.server.store.device.DataDirectory;
import io.blocklane.internal.server.volume.Records;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.ratis.util.FileUtils;
import org.jspecify.annotations.Nullable;

/**
 * Converts the stores of a stopped single server. {@link #prepare} leaves the server as it was until its last step,
 * which saves a plan. From then on the only way is forward, and {@link #carryOut} can be repeated after any crash.
 */
public final class Conversion {
    private static final String PLAN = "plan";
    private static final String CATALOG_DRAFT = "catalog";

    /** @param pool the id of the pool, or null for a server with one drive */
    record Plan(
            @JsonProperty("pool") @Nullable String pool,
            @JsonProperty("drives") List<DrivePlan> drives) {}

    private final Path folder;
    private final PoolOptions options;
    private final String node;
    private final String address;

    /** @param folder where the conversion keeps its own files, in the data directory */
    public Conversion(Path folder, PoolOptions options, String node, String address) {
        this.folder = folder;
        this.options = options;
        this.node = node;
        this.address = address;
    }

    public static boolean isPrepared(Path folder) {
        return Files.exists(folder.resolve(PLAN));
    }

    /**
     * @param others the addresses of the other nodes, by name
     * @param room see {@link AdoptionSurvey#of}
     */
    public void prepare(List<ClusterMap.Portal> portals, Map<String, String> others, long room) throws IOException {
        CatalogState single;
        AdoptionSurvey survey;
        Pool pool = new Pool(options);
        try (pool) {
            single = new Catalog(pool, pool).state();
            survey = AdoptionSurvey.of(single, pool, options.home(), room);
        }
        if (!pool.isSynced()) {
            throw new IOException("a drive has failed");
        }
        CatalogState adopted =
                AdoptedCatalog.of(single, node, address, portals, others, survey.groups(), Feature.SUPPORTED_LEVEL);
        List<Records.Edit> records = new ArrayList<>(CatalogRecords.edits(CatalogState.EMPTY, adopted));
        records.add(new Records.Put(
                CatalogCopy.VERSION, Replica.JSON.writeValueAsString(new CatalogCopy.Version(1, List.of()))));
        FileUtils.deleteFully(folder.resolve(CATALOG_DRAFT));
        try (Store catalog = open(folder.resolve(CATALOG_DRAFT))) {
            FirstReplica.make(catalog, List.of(), records, node, address);
        }
        String poolId = DriveLabel.read(Path.of(survey.drives().get(0).path()))
                .map(DriveLabel::pool)
                .orElse(null);
        JsonFile.write(folder.resolve(PLAN), new Plan(poolId, survey.drives()));
    }

    private Store open(Path directory) throws IOException {
        return options.stores().open(directory, options.store());
    }

    public void carryOut() throws IOException {
        Plan plan = JsonFile.read(folder.resolve(PLAN), Plan.class)
                .orElseThrow(() -> new IOException(folder.resolve(PLAN) + " is damaged"));
        Path home = options.home();
        // This goes first, because a single server refuses a data directory that has groups.
        moveStore(folder.resolve(CATALOG_DRAFT), NodeOptions.catalogIn(home));
        CatalogState catalog;
        try (Store store = open(NodeOptions.catalogIn(home))) {
            catalog = CatalogRecords.load(store);
        }
        NodeDrives drives = new NodeDrives(home);
        for (DrivePlan drive : plan.drives()) {
            convert(drive, drives, catalog);
        }
        DriveLabel.remove(home);
        if (plan.pool() != null) {
            options.witnessOf(plan.pool()).remove();
        }
    }

    /** Deletes the conversion's own files, once it has been carried out. */
    public static void cleanUp(Path folder) throws IOException {
        FileUtils.deleteFully(folder.resolve(CATALOG_DRAFT));
        Files.deleteIfExists(folder.resolve(PLAN));
    }

    private void convert(DrivePlan drive, NodeDrives drives, CatalogState catalog) throws IOException {
        Path directory = Path.of(drive.path());
        if (drive.id() != null) {
            NodeDrives.Drive adopted = drives.adopt(drive.id(), drive.name(), directory);
            drives.assign(Stream.ofNullable(drive.group()).collect(Collectors.toSet()), adopted);
            AdminCredentials.withdrawAll(directory);
        }
        if (drive.group() == null) {
            StoreDirectory.erase(directory);
            return;
        }
        int group = drive.group();
        moveStore(directory, drives.directoryOf(group));
        try (Store store = open(drives.directoryOf(group))) {
            if (!FirstReplica.isMade(store)) {
                makeReplica(store, catalog, group);
            }
        }
    }

    private static void moveStore(Path from, Path to) throws IOException {
        try (DataDirectory old = DataDirectory.open(from)) {
            old.moveStoreTo(to);
        }
        DataDirectory.sync(to.resolve("../.."));
        // Opening the folder would otherwise create an empty store.
        DataDirectory.requireExisting(to);
    }

    private void makeReplica(Store store, CatalogState catalog, int group) throws IOException {
        List<VolumeEntry> entries = catalog.volumes().values().stream()
                .filter(entry -> entry.group() == group)
                .toList();
        Map<String, String> reservations =
                ReplicatedReservations.adopt(store, catalog.cluster().node(node).number());
        List<Records.Edit> records = new ArrayList<>();
        for (VolumeEntry entry : entries) {
            Optional.ofNullable(reservations.get(entry.wwid()))
                    .ifPresent(held -> records.add(new Records.Put(Replica.reservationKey(entry.id()), held)));
        }
        FirstReplica.make(store, entries.stream().map(VolumeEntry::spec).toList(), records, node, address);
    }
}
