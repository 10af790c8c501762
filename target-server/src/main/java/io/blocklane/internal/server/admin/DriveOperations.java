package io.blocklane.internal.server.admin;

import io.blocklane.internal.api.DriveApi;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.pool.drive.DrivePaths;
import io.blocklane.internal.server.volume.CopyProgress;
import io.blocklane.internal.server.volume.DriveChoice;
import io.blocklane.internal.server.volume.Drives;
import io.blocklane.internal.server.volume.Latencies;
import io.blocklane.internal.server.volume.Volume;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Implements the API's operations on drives, and on where volumes are. */
record DriveOperations(Catalog catalog, Drives drives) {
    private static final double MICROS_PER_SECOND = 1e6;
    private static final double P99 = 0.99;

    List<DriveApi.DriveView> list() {
        CatalogState state = catalog.state();
        Map<String, Drives.Copies> volumes = copiesByVolume();
        return drives.list().stream()
                .map(drive -> new DriveApi.DriveView(
                        drive.name(),
                        drive.path().toString(),
                        drive.device(),
                        DriveApi.DriveState.valueOf(drive.state().name()),
                        drive.draining(),
                        drive.problem(),
                        drive.warnings(),
                        drive.space().used(),
                        drive.space().available(),
                        drive.errors(),
                        view(drive.requests()),
                        view(drive.syncs()),
                        Stream.concat(
                                        drive.groups().stream().flatMap(group -> state.volumesIn(group).stream()),
                                        volumes.entrySet().stream()
                                                .filter(volume -> volume.getValue()
                                                                .wanted()
                                                                .contains(drive.name())
                                                        || volume.getValue()
                                                                .current()
                                                                .contains(drive.name()))
                                                .map(Map.Entry::getKey))
                                .toList(),
                        drive.groups()))
                .toList();
    }

    /** By the volumes' names. Empty on a cluster's node. */
    SortedMap<String, Drives.Copies> copiesByVolume() {
        SortedMap<String, Drives.Copies> found = new TreeMap<>();
        CatalogState state = catalog.state();
        for (VolumeEntry entry : state.volumes().values()) {
            if (!entry.isSnapshot()) {
                copiesOf(drives, state, entry).ifPresent(copies -> found.put(entry.name(), copies));
            }
        }
        return found;
    }

    /** A volume that has been restored shares no blocks with its older snapshots, so they are copied apart from it. */
    static Optional<Drives.Copies> copiesOf(Drives drives, CatalogState state, VolumeEntry volume) {
        return drives.copiesOf(idsOf(state, volume));
    }

    private static List<Long> idsOf(CatalogState state, VolumeEntry volume) {
        return Stream.concat(Stream.of(volume), state.snapshotsOf(volume.name()).stream())
                .map(VolumeEntry::id)
                .toList();
    }

    private static DriveApi.@Nullable Latency view(Latencies.Sample sample) {
        return sample.count() == 0
                ? null
                : new DriveApi.Latency(
                        Math.round(sample.seconds() * MICROS_PER_SECOND / sample.count()),
                        Math.round(sample.quantile(P99) * MICROS_PER_SECOND));
    }

    static DriveApi.CopiesView view(Drives.Copies copies) {
        CopyProgress progress = copies.progress();
        return new DriveApi.CopiesView(
                DriveApi.Redundancy.valueOf(copies.redundancy().name()),
                copies.wanted(),
                copies.current(),
                progress == null
                        ? null
                        : new DriveApi.Progress(progress.bytes(), progress.total(), progress.secondsLeft()),
                copies.problem());
    }

    List<DriveApi.DriveView> add(DriveApi.NewDrive request) throws IOException {
        String name = Names.check("drive", ApiValues.required(request.name(), "name"));
        Path directory = DrivePaths.parse(ApiValues.required(request.path(), "path"));
        if (drives.list().stream()
                .noneMatch(drive -> drive.name().equals(name)
                        && drive.path().equals(directory)
                        && drive.state() == Drives.State.ONLINE)) {
            drives.add(name, directory);
        }
        return list();
    }

    List<DriveApi.DriveView> replace(String old, DriveApi.Replacement request) throws IOException {
        drives.replace(
                old,
                Names.check("drive", ApiValues.required(request.name(), "name")),
                DrivePaths.parse(ApiValues.required(request.path(), "path")),
                checked(request.rate()));
        return list();
    }

    List<DriveApi.DriveView> drain(String name, DriveApi.Drain request) throws IOException {
        drives.drain(name, checked(request.rate()));
        return list();
    }

    List<DriveApi.DriveView> enable(String name) throws IOException {
        drives.enable(name);
        return list();
    }

    void place(String name, DriveApi.NewCopies request) throws IOException {
        CatalogState state = catalog.state();
        VolumeEntry volume = state.volume(Names.check("volume", name));
        Integer count = request.copies();
        if (count != null && !request.force()) {
            copiesOf(drives, state, volume)
                    .filter(copies -> copies.wanted().size() > count)
                    .ifPresent(copies -> requireAlone(volume, copies, state));
        }
        drives.place(idsOf(state, volume), namesIn(request.drives()), request.copies(), checked(request.rate()));
    }

    private static void requireAlone(VolumeEntry volume, Drives.Copies copies, CatalogState state) {
        List<String> others = copies.volumes().stream()
                .filter(id -> id != volume.id())
                .map(state.namesById()::get)
                .filter(Objects::nonNull)
                .sorted()
                .toList();
        if (!others.isEmpty()) {
            throw CatalogException.needsForce("'" + volume.name() + "' shares its drives with " + Names.list(others)
                    + ", which would lose their second copy too");
        }
    }

    private static List<String> namesIn(@Nullable List<String> names) {
        return names == null
                ? List.of()
                : names.stream()
                        .map(name -> Names.check("drive", String.valueOf(name)))
                        .toList();
    }

    /** The drives that a request for a new volume asks for, or null if it says nothing. */
    static @Nullable DriveChoice choiceOf(@Nullable List<String> drives, @Nullable Integer copies) {
        List<String> names = namesIn(drives);
        return names.isEmpty() && copies == null
                ? null
                : new DriveChoice(names, Objects.requireNonNullElse(copies, 1), 0);
    }

    static @Nullable Long checked(@Nullable Long rate) {
        if (rate != null && rate < Volume.MAX_TRANSFER) {
            throw CatalogException.invalid("a copy moves at least 1 MiB a second");
        }
        return rate;
    }
}
