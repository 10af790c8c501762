package io.blocklane.internal.server.pool.state;

import io.blocklane.internal.server.pool.drive.Detached;
import io.blocklane.internal.server.pool.drive.OpenDrive;
import io.blocklane.internal.server.pool.drive.Waits;
import io.blocklane.internal.server.pool.io.Router;
import io.blocklane.internal.server.pool.records.DriveEntry;
import io.blocklane.internal.server.pool.records.DriveRecords;
import io.blocklane.internal.server.pool.records.PoolLayout;
import io.blocklane.internal.server.pool.records.PoolRecords;
import io.blocklane.internal.server.pool.records.Quorum;
import io.blocklane.internal.server.pool.records.WitnessKeeper;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.volume.Drives;
import io.blocklane.internal.server.volume.Records;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Opens the drives of a pool that are present, and decides whether they may serve. */
public final class PoolOpener {
    private static final Logger LOG = LoggerFactory.getLogger(PoolOpener.class);

    /** A loss that an administrator has accepted. */
    public interface Acceptance {
        /** The ids of the drives that will never return. */
        Set<String> givenUp();

        /** Returns the layout that says what is left on the drives. */
        PoolLayout amend(PoolLayout layout, Map<String, OpenDrive> open) throws IOException;
    }

    private final PoolOptions options;
    private final PoolSurvey survey;
    private final Map<String, OpenDrive> open = new ConcurrentHashMap<>();
    private final Map<Path, Sighting.Trouble> troubles = new HashMap<>();

    public PoolOpener(PoolOptions options, PoolSurvey survey) {
        this.options = options;
        this.survey = survey;
    }

    /** Why each directory that was looked at has no open drive. */
    public Map<Path, Sighting.Trouble> troubles() {
        return troubles;
    }

    /** @param acceptance null for an ordinary start. Otherwise old copies are opened too, and given-up drives do not vote */
    public PoolState open(Router router, @Nullable Acceptance acceptance) throws IOException {
        try {
            SortedMap<String, String> stored = new TreeMap<>(survey.readRecords(options.stores()));
            PoolLayout layout = PoolLayout.load(DriveRecords.readOnly(stored));
            Quorum latest = survey.latest().records().quorum();
            if (latest.voters().isEmpty()) {
                throw new IOException("no drive that is here has the pool's records: " + survey.describeTroubles());
            }
            List<Sighting.Drive> usable = sort(layout, latest, acceptance);
            openAll(usable, layout.drives().size());
            WitnessKeeper witness = options.witnessOf(survey.pool());
            if (acceptance == null) {
                Optional<String> objection = PoolRecords.objection(latest, open.keySet(), layout, witness);
                if (objection.isPresent()) {
                    throw refusal(objection.get(), layout, Set.of());
                }
            } else {
                // What is here overrules an absent drive, which may have later records, or not be as intact as it was.
                if (usable.isEmpty()) {
                    throw new IOException("no drive would be left: to go on from a damaged drive, do not name it");
                }
                if (!absent(layout, acceptance.givenUp()).isEmpty()) {
                    throw refusal(
                            "a loss can be accepted only when each drive is either here or given up",
                            layout,
                            acceptance.givenUp());
                }
                // The first write makes an old copy look current, so it has to say what that copy lacks.
                Records.applyAll(acceptance.amend(layout, open).editsSince(layout), stored);
            }
            List<DriveRecords> present = usable.stream()
                    .map(Sighting.Drive::records)
                    .filter(drive -> open.containsKey(drive.drive()))
                    .toList();
            return new PoolState(
                    PoolRecords.resume(stored, latest, present, acceptance != null, open::values, witness),
                    open,
                    router);
        } catch (IOException | RuntimeException e) {
            Waits.forAll(open.values().stream().map(OpenDrive::lose).toList(), Waits.after(options.hangTime()));
            throw e;
        }
    }

    /** Returns the drives to open, and notes what is wrong in the other directories. */
    private List<Sighting.Drive> sort(PoolLayout layout, Quorum latest, @Nullable Acceptance acceptance) {
        List<Sighting.Drive> own = survey.drives();
        List<Sighting.Drive> usable = new ArrayList<>();
        survey.sightings().forEach((path, sighting) -> {
            if (sighting instanceof Sighting.Trouble trouble) {
                troubles.put(path, trouble);
            } else if (sighting instanceof Sighting.Drive drive) {
                String id = drive.records().drive();
                if (layout.drive(id).isEmpty()
                        || (acceptance != null && acceptance.givenUp().contains(id))) {
                    troubles.put(path, Sighting.foreign(path));
                } else if (!own.contains(drive)
                        || (acceptance == null && drive.records().isOldCopyBy(latest))) {
                    troubles.put(path, Sighting.oldCopy(path));
                } else {
                    usable.add(drive);
                }
            }
        });
        return usable;
    }

    /** Recovers the stores side by side. Once half are open, the rest get only so long, and otherwise return later. */
    private void openAll(List<Sighting.Drive> drives, int poolSize) throws IOException {
        Map<Sighting.Drive, CompletableFuture<OpenDrive>> opening = new HashMap<>();
        drives.forEach(drive -> opening.put(drive, Detached.start(() -> openDrive(drive, options, poolSize))));
        Waits.forAll(
                opening.values(),
                () -> 2
                                * opening.values().stream()
                                        .filter(CompletableFuture::isDone)
                                        .count()
                        >= drives.size());
        Waits.forAll(opening.values(), Waits.after(options.hangTime()));
        opening.forEach((drive, result) -> {
            if (Waits.hasSucceeded(result)) {
                open.put(drive.records().drive(), result.join());
            } else {
                troubles.put(drive.path(), new Sighting.Trouble(Drives.State.FAILED, Waits.problemOf(result)));
                var unused = result.thenCompose(OpenDrive::lose);
            }
        });
    }

    public static OpenDrive openDrive(Sighting.Drive drive, PoolOptions options, int poolSize) throws IOException {
        Store store = options.stores().open(drive.path(), options.store().forOneOf(poolSize));
        try {
            return new OpenDrive(drive.records().drive(), drive.path(), store, options.stallTime());
        } catch (IOException | RuntimeException e) {
            store.close();
            throw e;
        }
    }

    private List<DriveEntry> absent(PoolLayout layout, Set<String> givenUp) {
        return layout.drives().stream()
                .filter(drive -> !open.containsKey(drive.id()) && !givenUp.contains(drive.id()))
                .toList();
    }

    private IOException refusal(String objection, PoolLayout layout, Set<String> givenUp) {
        for (DriveEntry drive : absent(layout, givenUp)) {
            Sighting.Trouble trouble = troubles.get(drive.directory());
            LOG.error(
                    "Drive {} cannot be used: {}",
                    drive.name(),
                    trouble == null ? "it is not at " + drive.path() : trouble.problem());
        }
        return new IOException(objection
                + ". Bring the missing drives back. If they are lost for good, run `blocklane accept-loss"
                + absent(layout, Set.of()).stream()
                        .map(drive -> " --drive " + drive.name())
                        .collect(Collectors.joining())
                + "`");
    }
}
