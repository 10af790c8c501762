package io.blocklane.internal.server.admin;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogChange;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.Labels;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.catalog.Schedule;
import io.blocklane.internal.server.catalog.VolumeChanges;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.catalog.VolumeSettings;
import io.blocklane.internal.server.volume.DriveChoice;
import io.blocklane.internal.server.volume.Drives;
import io.blocklane.internal.server.volume.PoolSpace;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeSpace;
import io.blocklane.internal.server.volume.VolumeSpec;
import io.blocklane.internal.server.volume.Volumes;
import java.io.IOException;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Implements the API's operations on volumes, snapshots and space. */
public final class VolumeAdmin {
    private static final Logger LOG = LoggerFactory.getLogger(VolumeAdmin.class);
    public static final int DEFAULT_BLOCK_SIZE = 512;

    private final Catalog catalog;
    private final Volumes store;
    private final Drives drives;
    private final ClusterAdmin cluster;
    private final Consumer<VolumeEntry> requireDetached;

    VolumeAdmin(
            Catalog catalog,
            Volumes store,
            Drives drives,
            ClusterAdmin cluster,
            Consumer<VolumeEntry> requireDetached) {
        this.cluster = cluster;
        this.catalog = catalog;
        this.store = store;
        this.drives = drives;
        this.requireDetached = requireDetached;
    }

    public List<Api.VolumeView> list() {
        return list(Listing.ALL);
    }

    List<Api.VolumeView> list(Listing listing) {
        CatalogState state = catalog.state();
        return listing.select(
                        state.readyVolumes().stream()
                                .filter(entry -> !entry.isSnapshot() && entry.hasLabels(listing.labels())),
                        VolumeEntry::name)
                .map(entry -> view(state, entry))
                .toList();
    }

    /**
     * Lists the volumes for monitoring, which must not wait for another node. A volume whose space usage is not known
     * yet is omitted.
     */
    List<Api.VolumeView> listRecent() {
        CatalogState state = catalog.state();
        return state.readyVolumes().stream()
                .filter(entry -> !entry.isSnapshot())
                .flatMap(entry -> store.recentSpace(entry.id(), snapshotIds(state, entry)).stream()
                        .map(space -> view(state, entry, space)))
                .toList();
    }

    public Api.VolumeView show(String name) {
        CatalogState state = catalog.state();
        return view(state, state.volume(name));
    }

    /**
     * @param exclusive whether an existing volume of that name is a conflict even if it has the same settings
     */
    public Api.VolumeView create(Api.NewVolume request, boolean exclusive) throws IOException {
        String name = Names.check("volume", ApiValues.required(request.name(), "name"));
        VolumeSpec origin = request.from() == null
                ? null
                : catalog.state().volume(request.from()).spec();
        long size =
                origin != null && request.size() == null ? origin.size() : ApiValues.required(request.size(), "size");
        int blockSize = Objects.requireNonNullElse(
                request.blockSize(), origin == null ? DEFAULT_BLOCK_SIZE : origin.blockSize());
        DriveChoice choice = DriveOperations.choiceOf(request.drives(), request.copies());
        Map<String, String> labels = Labels.of(Objects.requireNonNullElse(request.labels(), Map.of()));
        if (!labels.isEmpty()) {
            cluster.requireManagement();
        }
        VolumeChanges.Create create = new VolumeChanges.Create(
                name,
                Catalog.newWwid(),
                VolumeEntry.roundUp(size, blockSize),
                blockSize,
                request.writeBack(),
                request.from(),
                catalog.placement(request.replicas(), request.groupWith(), choice),
                labels);
        Runnable requireFreeName = () -> {
            if (exclusive && catalog.state().volumes().containsKey(name)) {
                throw CatalogException.conflict("volume '" + name + "' already exists");
            }
            if (choice != null && catalog.state().volumes().containsKey(name) && !isPlacedAs(name, choice)) {
                throw CatalogException.conflict(
                        "volume '" + name + "' already exists, on other drives: see `blocklane volume move`");
            }
        };
        if (catalog.apply(create, requireFreeName)) {
            LOG.info("Created volume {}", name);
        }
        return show(name);
    }

    private boolean isPlacedAs(String name, DriveChoice choice) {
        return drives.copiesOf(List.of(catalog.state().volume(name).id()))
                .filter(copies -> copies.wanted().size() == choice.copies()
                        && copies.wanted().containsAll(choice.drives()))
                .isPresent();
    }

    Api.VolumeView rename(String name, Api.NewName request) throws IOException {
        String newName = ApiValues.required(request.name(), "name");
        cluster.requireManagement();
        if (catalog.apply(new VolumeSettings.Rename(name, newName))) {
            LOG.info("Renamed volume {} to {}", Names.fold(name), Names.fold(newName));
        }
        return show(newName);
    }

    Api.VolumeView set(String name, Api.NewSettings request) throws IOException {
        VolumeSettings.Label label = new VolumeSettings.Label(
                name,
                Labels.of(Objects.requireNonNullElse(request.labels(), Map.of())),
                Objects.requireNonNullElse(request.removeLabels(), List.<String>of()).stream()
                        .map(String::valueOf)
                        .toList());
        cluster.requireManagement();
        // A request whose labels are refused must not change the cache mode.
        var unused = label.applyTo(catalog.state());
        if (request.writeBack() != null) {
            setCacheMode(name, request.writeBack());
        }
        apply(label, "Changed the labels of volume", name);
        return show(name);
    }

    private void setCacheMode(String name, boolean writeBack) throws IOException {
        if (writeBack && catalog.state().volume(name).group() != 0) {
            throw CatalogException.invalid(
                    "in a cluster every write is on disk before it is acknowledged, so no volume is write-back");
        }
        Runnable requireUnused = () -> {
            VolumeEntry volume = catalog.state().volume(name);
            if (volume.spec().writeBack() != writeBack) {
                requireDetached.accept(volume);
            }
        };
        if (catalog.apply(new VolumeSettings.SetCacheMode(name, writeBack), requireUnused)) {
            LOG.info("Volume {} is now {}", Names.fold(name), writeBack ? "write-back" : "durable");
        }
    }

    Api.VolumeView limit(String name, Api.NewLimits request) throws IOException {
        apply(new VolumeChanges.Limit(name, request.iops(), request.bandwidth()), "Changed the caps of volume", name);
        return show(name);
    }

    Api.VolumeView resize(String name, Api.NewSize request) throws IOException {
        long size = VolumeEntry.roundUp(
                request.size(), catalog.state().volume(name).spec().blockSize());
        apply(new VolumeChanges.Resize(name, size, request.force()), "Resized volume", name);
        return show(name);
    }

    void delete(String name, boolean force, boolean keepSnapshots) throws IOException {
        if (catalog.state().volume(name).isSnapshot()) {
            throw CatalogException.invalid(Names.quote(name) + " is not a valid volume name: it names a snapshot");
        }
        if (keepSnapshots) {
            cluster.requireManagement();
        }
        apply(
                keepSnapshots
                        ? new VolumeChanges.DeleteKeepingSnapshots(name, force)
                        : new VolumeChanges.Delete(name, force),
                "Deleted volume",
                name);
    }

    /** Lists the snapshots of one volume, or of all volumes if it is null, oldest first. A page is in the order of the names instead. The labels are those of the snapshots' volumes. */
    List<Api.SnapshotView> snapshots(@Nullable String volume, Listing listing) {
        CatalogState state = catalog.state();
        String owner = volume == null ? null : state.volume(volume).name();
        Stream<VolumeEntry> chosen = listing.select(
                state.readyVolumes().stream()
                        .filter(entry -> entry.isSnapshot()
                                && (owner == null || entry.volumeName().equals(owner)))
                        .filter(entry -> state.volume(entry.volumeName()).hasLabels(listing.labels())),
                VolumeEntry::name);
        return snapshotViews(
                state,
                (listing.isPaged() ? chosen : chosen.sorted(Comparator.comparingLong(VolumeEntry::serial))).toList());
    }

    Api.SnapshotView snapshot(String name) {
        CatalogState state = catalog.state();
        return snapshotViews(state, List.of(state.snapshot(name))).get(0);
    }

    List<Api.SnapshotView> takeSnapshots(Api.NewSnapshots request) throws IOException {
        SortedMap<String, String> wwids = new TreeMap<>();
        ApiValues.required(request.names(), "names")
                .forEach(name -> wwids.put(Names.checkSnapshot(String.valueOf(name)), Catalog.newWwid()));
        if (wwids.isEmpty()) {
            throw CatalogException.invalid("name at least one snapshot");
        }
        CatalogState before = catalog.state();
        if (wwids.keySet().stream()
                        .map(name -> before.volume(name.split("@", 2)[0]).group())
                        .distinct()
                        .count()
                > 1) {
            cluster.requireSnapshotCuts();
        }
        apply(
                new VolumeChanges.Snapshot(wwids, System.currentTimeMillis()),
                "Took snapshot",
                String.join(", ", wwids.keySet()));
        CatalogState state = catalog.state();
        return snapshotViews(state, wwids.keySet().stream().map(state::snapshot).toList());
    }

    void deleteSnapshot(String name, boolean force) throws IOException {
        apply(new VolumeChanges.Delete(Names.checkSnapshot(name), force), "Deleted snapshot", name);
    }

    Api.VolumeView rollBack(String snapshot, Api.Rollback request) throws IOException {
        String volume = catalog.state().snapshot(snapshot).volumeName();
        VolumeChanges.Snapshot undo = request.saveAs() == null
                ? null
                : new VolumeChanges.Snapshot(
                        new TreeMap<>(Map.of(Names.checkSnapshot(volume + "@" + request.saveAs()), Catalog.newWwid())),
                        System.currentTimeMillis());
        catalog.apply(
                new VolumeChanges.RollBack(snapshot, undo),
                () -> requireDetached.accept(catalog.state().volume(volume)));
        LOG.info("Rolled back to snapshot {}", Names.fold(snapshot));
        return show(volume);
    }

    PoolSpace space() {
        return store.space();
    }

    Api.SpaceView limitSpace(Api.NewSpaceLimit request) throws IOException {
        apply(new VolumeChanges.LimitSpace(request.limit(), request.warnPercent()), "Changed the limit on", "space");
        return ApiValues.view(space());
    }

    /** Applies a change. The name is logged only on success, when it has been validated. */
    private void apply(CatalogChange change, String done, String name) throws IOException {
        if (catalog.apply(change)) {
            LOG.info("{} {}", done, Names.fold(name));
        }
    }

    private static List<Long> snapshotIds(CatalogState state, VolumeEntry volume) {
        return state.snapshotsOf(volume.name()).stream().map(VolumeEntry::id).toList();
    }

    private Api.VolumeView view(CatalogState state, VolumeEntry entry) {
        return view(state, entry, store.space(entry.id(), snapshotIds(state, entry)));
    }

    private Api.VolumeView view(CatalogState state, VolumeEntry entry, VolumeSpace space) {
        VolumeSpec spec = entry.spec();
        return new Api.VolumeView(
                entry.name(),
                spec.size(),
                space.live(),
                space.heldBySnapshots(),
                space.reclaiming(),
                spec.blockSize(),
                spec.writeBack(),
                entry.wwid(),
                entry.origin(),
                state.snapshotsOf(entry.name()).size(),
                store.find(entry.id()).filter(Volume::isReady).isPresent(),
                state.exports().containsKey(entry.name()),
                ApiValues.view(entry.limits()),
                state.replicasOf(entry),
                entry.group(),
                DriveOperations.copiesOf(drives, state, entry)
                        .map(DriveOperations::view)
                        .orElse(null),
                cluster.moveOf(state, entry).orElse(null),
                entry.labels(),
                entry.lastBackup().map(ApiValues::time).orElse(null),
                entry.deleted());
    }

    private List<Api.SnapshotView> snapshotViews(CatalogState state, List<VolumeEntry> entries) {
        List<VolumeSpace> spaces =
                store.spaceOfSnapshots(entries.stream().map(VolumeEntry::id).toList());
        return IntStream.range(0, entries.size())
                .mapToObj(i -> snapshotView(state, entries.get(i), spaces.get(i)))
                .toList();
    }

    private static Api.SnapshotView snapshotView(CatalogState state, VolumeEntry entry, VolumeSpace space) {
        return new Api.SnapshotView(
                entry.name(),
                entry.volumeName(),
                requireNonNull(entry.moment()).id(),
                ApiValues.time(
                        Instant.ofEpochMilli(requireNonNull(entry.moment()).takenAt())),
                entry.spec().size(),
                space.live(),
                space.exclusive(),
                entry.wwid(),
                state.exports().containsKey(entry.name()),
                state.schedules().values().stream()
                        .filter(schedule -> schedule.id().equals(entry.madeBy()))
                        .map(Schedule::name)
                        .findAny()
                        .orElse(null));
    }
}
