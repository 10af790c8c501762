package io.blocklane.internal.server.pool;

import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.CatalogRecords;
import io.blocklane.internal.server.catalog.CatalogSalvage;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.catalog.Reconciliation;
import io.blocklane.internal.server.pool.drive.DriveLabel;
import io.blocklane.internal.server.pool.drive.OpenDrive;
import io.blocklane.internal.server.pool.io.Router;
import io.blocklane.internal.server.pool.records.DriveEntry;
import io.blocklane.internal.server.pool.records.DriveIdentity;
import io.blocklane.internal.server.pool.records.DriveRecords;
import io.blocklane.internal.server.pool.records.PoolLayout;
import io.blocklane.internal.server.pool.records.PoolRecords;
import io.blocklane.internal.server.pool.records.Quorum;
import io.blocklane.internal.server.pool.records.VolumeSet;
import io.blocklane.internal.server.pool.state.PoolOpener;
import io.blocklane.internal.server.pool.state.PoolOptions;
import io.blocklane.internal.server.pool.state.PoolState;
import io.blocklane.internal.server.pool.state.PoolSurvey;
import io.blocklane.internal.server.pool.state.Sighting;
import io.blocklane.internal.server.store.StoreSalvage;
import io.blocklane.internal.server.volume.Drives;
import io.blocklane.internal.server.volume.Records;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** The drives of a pool whose server is stopped, for {@code check} and {@code accept-loss}. */
public final class StoppedPool {
    private final PoolOptions options;
    private PoolSurvey survey;

    private StoppedPool(PoolOptions options, PoolSurvey survey) {
        this.options = options;
        this.survey = survey;
    }

    /** Empty if the data directory is not part of a pool of several drives. */
    public static Optional<StoppedPool> find(PoolOptions options) throws IOException {
        Optional<PoolSurvey> survey = PoolSurvey.find(options);
        if (survey.isEmpty() && Sighting.at(options.home(), options.stores()) instanceof Sighting.Drive drive) {
            survey = Optional.of(PoolSurvey.of(drive.records().identity().pool(), List.of(), options));
        }
        return survey.map(found -> new StoppedPool(options, found));
    }

    /** The latest records that the drives have. */
    public Records records() throws IOException {
        return DriveRecords.readOnly(survey.readRecords(options.stores()));
    }

    /** A drive that is here, with the volumes and snapshots of which it has a current copy. */
    public record Present(String name, Path directory, Set<Long> ids) {}

    public List<Present> presentDrives() throws IOException {
        PoolLayout layout = PoolLayout.load(records());
        return survey.drives().stream()
                .flatMap(drive -> layout.drive(drive.records().drive()).stream()
                        .map(entry -> new Present(
                                entry.name(),
                                drive.path(),
                                layout.sets().stream()
                                        .filter(set -> set.current().contains(entry.id())
                                                && set.deferred().isEmpty())
                                        .flatMap(set -> set.members().keySet().stream())
                                        .collect(Collectors.toSet()))))
                .sorted(Comparator.comparing(Present::name))
                .toList();
    }

    /** One sentence for each drive that is not here. That is no loss until it is given up. */
    public List<String> absentDrives() throws IOException {
        Set<String> found = new HashSet<>(identities().values());
        return PoolLayout.load(records()).drives().stream()
                .filter(drive -> !found.contains(drive.id()))
                .map(drive -> "Drive " + drive.name() + " is not here"
                        + (survey.sightings().get(drive.directory()) instanceof Sighting.Trouble trouble
                                ? ": " + trouble.problem()
                                : ""))
                .toList();
    }

    /** The drive in each directory that has one of the pool's, by its store's record or, if that is unreadable, by its label. */
    private Map<Path, String> identities() throws IOException {
        Map<Path, String> found = new TreeMap<>();
        for (Map.Entry<Path, Sighting> seen : survey.sightings().entrySet()) {
            if (seen.getValue() instanceof Sighting.Trouble trouble && trouble.state() == Drives.State.FAILED) {
                DriveLabel.read(seen.getKey())
                        .filter(label -> label.pool().equals(survey.pool()))
                        .ifPresent(label -> found.put(seen.getKey(), label.drive()));
            }
        }
        survey.drives().forEach(drive -> found.put(drive.path(), drive.records().drive()));
        return found;
    }

    /** What is wrong with the drives that are here. Changes no file. */
    public List<String> findLosses() throws IOException {
        List<String> losses = new ArrayList<>();
        unsoundDrives().forEach((directory, problem) -> losses.add("The drive at " + directory + problem));
        objection().ifPresent(objection -> losses.add("Without accept-loss the server does not start: " + objection));
        return losses;
    }

    /** The drives that are damaged or are old copies, each with the end of a sentence that says so. */
    private Map<Path, String> unsoundDrives() throws IOException {
        Map<Path, String> unsound = new TreeMap<>();
        for (Sighting.Drive drive : survey.drives()) {
            if (drive.records().isOldCopyBy(survey.latest().records().quorum())) {
                unsound.put(drive.path(), " is an old copy, and lacks later changes");
            }
        }
        for (Path directory : identities().keySet()) {
            StoreSalvage.findLoss(directory).ifPresent(loss -> unsound.put(directory, ": " + loss));
        }
        return unsound;
    }

    private Set<String> soundDrives() throws IOException {
        Map<Path, String> sound = identities();
        sound.keySet().removeAll(unsoundDrives().keySet());
        return Set.copyOf(sound.values());
    }

    private Optional<String> objection() throws IOException {
        return survey.drives().isEmpty()
                ? Optional.empty()
                : PoolRecords.objection(
                        survey.latest().records().quorum(),
                        Set.copyOf(identities().values()),
                        PoolLayout.load(records()),
                        options.witnessOf(survey.pool()));
    }

    /**
     * What {@link #acceptLoss} would mean for each volume. Changes no file.
     *
     * @throws CatalogException if a drive that is given up is here and sound, since that is likely to be a mistake
     */
    public List<String> findConsequences(List<String> givenUp) throws IOException {
        if (survey.drives().isEmpty()) {
            return List.of();
        }
        PoolLayout layout = PoolLayout.load(records());
        Set<String> gone = idsOf(givenUp, layout);
        Set<String> sound = soundDrives();
        gone.stream().filter(sound::contains).findAny().ifPresent(drive -> {
            throw CatalogException.conflict(
                    "drive '" + layout.nameOf(drive)
                            + "' is here and intact. To take it out, run `blocklane drive drain` on the running server. To give it up all the same, unmount it first");
        });
        Set<String> here = Set.copyOf(identities().values());
        boolean mayBeOutdated = objection().isPresent();
        Map<Long, String> names = CatalogRecords.load(records()).namesById();
        List<String> sentences = new ArrayList<>();
        for (VolumeSet set : layout.sets()) {
            String fate;
            if (gone.containsAll(set.current())
                    && gone.containsAll(set.outdated().keySet())) {
                fate = "' is lost, and is deleted from the catalog";
            } else if (mayBeOutdated
                    || set.current().stream()
                            .allMatch(drive ->
                                    gone.contains(drive) || (here.contains(drive) && !sound.contains(drive)))) {
                fate = "' may lose writes that were acknowledged";
            } else {
                continue;
            }
            set.volumes().stream().filter(names::containsKey).forEach(id -> sentences.add("'" + names.get(id) + fate));
        }
        if (mayBeOutdated) {
            sentences.add("Volumes, snapshots and other changes that only the missing drives know of are lost");
        }
        return sentences;
    }

    /** The server is stopped, so the message lists the drives itself. */
    private static Set<String> idsOf(List<String> names, PoolLayout layout) {
        List<String> known = layout.drives().stream().map(DriveEntry::name).toList();
        names.stream()
                .filter(name -> !known.contains(Names.fold(name)))
                .findAny()
                .ifPresent(name -> {
                    throw CatalogException.notFound(
                            "there is no drive " + Names.quote(name) + ", only " + String.join(", ", known));
                });
        return names.stream().map(name -> layout.driveNamed(name).id()).collect(Collectors.toSet());
    }

    /**
     * Lets the pool go on with what is left, and returns one sentence for each consequence. An interrupted run can be
     * repeated.
     *
     * @param givenUp the names of the drives that will never return
     */
    public List<String> acceptLoss(List<String> givenUp) throws IOException {
        for (Map.Entry<Path, String> drive : identities().entrySet()) {
            if (StoreSalvage.findLoss(drive.getKey()).isPresent()) {
                DriveIdentity identity = new DriveIdentity(survey.pool(), drive.getValue());
                var unused = StoreSalvage.acceptLoss(
                        drive.getKey(), options.store(), store -> DriveRecords.editsToDistrust(identity, store));
            }
        }
        survey = PoolSurvey.of(
                survey.pool(),
                survey.sightings().keySet().stream().map(Path::toString).toList(),
                options);
        PoolLayout layout = PoolLayout.load(records());
        Quorum latest = survey.latest().records().quorum();
        LayoutSalvage salvage = new LayoutSalvage(
                idsOf(givenUp, layout),
                survey.drives().stream()
                        .filter(drive -> drive.records().isOldCopyBy(latest))
                        .map(drive -> drive.records().drive())
                        .collect(Collectors.toSet()),
                CatalogRecords.load(records()).namesById());
        PoolOpener opener = new PoolOpener(options, survey);
        try (ManyDrives drives = new ManyDrives(
                opener.open(new Router(), salvage), options, survey.pool(), opener.troubles(), () -> {})) {
            drives.resume();
            List<String> sentences = new ArrayList<>(salvage.sentences());
            sentences.addAll(CatalogSalvage.run(drives, drives, () -> inventory(drives.state())));
            return sentences;
        }
    }

    private static List<Reconciliation.Held> inventory(PoolState state) throws IOException {
        List<Reconciliation.Held> held = new ArrayList<>();
        for (VolumeSet set : state.layout().sets()) {
            for (VolumeSet.Member member : set.members().values()) {
                long id = member.spec().id();
                Optional<OpenDrive> drive = state.working(set.current()).stream()
                        .filter(one -> member.snapshot() && one.has(id))
                        .findAny();
                Long source = drive.isEmpty()
                        ? null
                        : drive.get().store().replicaAccess().descendantOf(id).orElse(null);
                held.add(new Reconciliation.Held(member.spec(), member.snapshot(), source, Catalog.newWwid()));
            }
        }
        return held;
    }
}
