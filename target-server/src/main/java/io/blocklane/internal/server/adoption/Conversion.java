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
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Converts the stores of a stopped single server. {@link #prepare} leaves the server as it was until its last step,
 * which saves a plan. From then on the only way is forward, and each step can be repeated after a crash.
 */
public final class Conversion {
    private static final Logger LOG = LoggerFactory.getLogger(Conversion.class);
    private static final String PLAN = "plan";
    private static final String CATALOG_DRAFT = "catalog";

    /**
     * @param pool the id of the pool, or null for a server with one drive
     * @param nextSerial volumes and snapshots with this serial number or a higher one were created in the cluster
     */
    record Plan(
            @JsonProperty("pool") @Nullable String pool,
            @JsonProperty("drives") List<DrivePlan> drives,
            @JsonProperty("nextSerial") long nextSerial) {}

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
        Set.copyOf(survey.groups().values()).forEach(group -> records.add(FirstReplica.holding(group)));
        DataDirectory.deleteFolder(folder.resolve(CATALOG_DRAFT));
        try (Store catalog = open(folder.resolve(CATALOG_DRAFT))) {
            FirstReplica.make(catalog, List.of(), records, node, address);
        }
        String poolId = DriveLabel.read(Path.of(survey.drives().get(0).path()))
                .map(DriveLabel::pool)
                .orElse(null);
        JsonFile.write(
                folder.resolve(PLAN),
                new Plan(poolId, survey.drives(), single.header().nextVolume()));
    }

    private Store open(Path directory) throws IOException {
        return options.stores().open(directory, options.store());
    }

    /** Converts the data directory, and lists the other drives as the node's. */
    public void carryOut() throws IOException {
        Plan plan = readPlan();
        Path home = options.home();
        // This goes first, because a single server refuses a data directory that has groups.
        moveStore(folder.resolve(CATALOG_DRAFT), NodeOptions.catalogIn(home));
        NodeDrives drives = new NodeDrives(home);
        for (DrivePlan drive : plan.drives()) {
            if (drive.id() == null) {
                convert(home, drive.group(), plan);
            } else {
                drives.assign(
                        Stream.ofNullable(drive.group()).collect(Collectors.toSet()),
                        drives.adopt(drive.id(), drive.name(), Path.of(drive.path())));
            }
        }
        DriveLabel.remove(home);
        if (plan.pool() != null) {
            options.witnessOf(plan.pool()).remove();
        }
    }

    private Plan readPlan() throws IOException {
        return JsonFile.read(folder.resolve(PLAN), Plan.class)
                .orElseThrow(() -> new IOException(folder.resolve(PLAN) + " is damaged"));
    }

    /**
     * Converts the other drives, after {@link #carryOut} and before the node starts. One that is missing or fails stays
     * in the plan for a later start, and the node runs without it.
     */
    public void convertOtherDrives() throws IOException {
        Plan plan = readPlan();
        NodeDrives drives = new NodeDrives(options.home());
        List<DrivePlan> left = new ArrayList<>();
        for (DrivePlan drive : plan.drives()) {
            // An admin may have given the drive up meanwhile.
            Optional<NodeDrives.Drive> listed = drives.all().stream()
                    .filter(one -> one.id().equals(drive.id()))
                    .findAny();
            try {
                if (listed.isPresent()) {
                    convertOther(listed.get(), drive.group(), drives, plan);
                }
            } catch (IOException e) {
                LOG.error("Drive {} is converted for the cluster at a later start: {}", drive.name(), e.getMessage());
                left.add(drive);
            }
        }
        DataDirectory.deleteFolder(folder.resolve(CATALOG_DRAFT));
        if (left.isEmpty()) {
            Files.delete(folder.resolve(PLAN));
            DataDirectory.sync(folder);
        } else {
            JsonFile.write(folder.resolve(PLAN), new Plan(plan.pool(), left, plan.nextSerial()));
        }
    }

    private void convertOther(NodeDrives.Drive drive, @Nullable Integer group, NodeDrives drives, Plan plan)
            throws IOException {
        if (DriveLabel.read(drive.directory())
                .filter(label -> label.drive().equals(drive.id()))
                .isEmpty()) {
            throw new IOException("it is not at " + drive.path());
        }
        if (group != null && !drives.driveOf(group).id().equals(drive.id())) {
            throw new IOException("its group has been given up, so run `blocklane drive remove`");
        }
        convert(drive.directory(), group, plan);
        AdminCredentials.withdrawAll(drive.directory());
        // This goes last, because the node would delete the volumes of a store that is not yet a replica.
        var unused = drives.label(drive);
    }

    private void convert(Path directory, @Nullable Integer group, Plan plan) throws IOException {
        if (group == null) {
            StoreDirectory.erase(directory);
            return;
        }
        Path target = NodeOptions.groupsIn(directory).resolve(group.toString());
        moveStore(directory, target);
        try (Store store = open(target)) {
            if (!FirstReplica.isMade(store)) {
                makeReplica(store, group, plan);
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

    private void makeReplica(Store store, int group, Plan plan) throws IOException {
        CatalogState catalog;
        try (Store records = open(NodeOptions.catalogIn(options.home()))) {
            catalog = CatalogRecords.load(records);
        }
        List<VolumeEntry> entries = catalog.volumes().values().stream()
                .filter(entry -> entry.group() == group && VolumeSpec.serialOf(entry.id()) < plan.nextSerial())
                .toList();
        Map<String, String> reservations =
                ReplicatedReservations.adopt(store, catalog.cluster().node(node).number());
        List<Records.Edit> records = new ArrayList<>();
        for (VolumeEntry entry : entries) {
            Optional.ofNullable(reservations.get(entry.wwid()))
                    .ifPresent(held -> records.add(new Records.Put(Replica.reservationKey(entry.id()), held)));
        }
        FirstReplica.make(store, entries.stream().map(VolumeEntry::id).toList(), records, node, address);
    }
}
