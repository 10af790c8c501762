package io.blocklane.internal.server.pool.state;

import io.blocklane.internal.server.pool.drive.Detached;
import io.blocklane.internal.server.pool.drive.DriveLabel;
import io.blocklane.internal.server.pool.drive.DriveStores;
import io.blocklane.internal.server.pool.drive.Waits;
import io.blocklane.internal.server.pool.records.Witness;
import io.blocklane.internal.server.volume.Drives;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The directories of a stopped pool, and what each holds. Drives are known by their ids, so it does not matter which of
 * the pool's directories a drive is in.
 */
public record PoolSurvey(String pool, Map<Path, Sighting> sightings) {
    private static final Logger LOG = LoggerFactory.getLogger(PoolSurvey.class);

    /**
     * Looks for the pool that the data directory belongs to, by its witness or by the directory's label. Empty if
     * neither leads to a drive.
     */
    public static Optional<PoolSurvey> find(PoolOptions options) throws IOException {
        List<Witness> witnesses = Witness.ofHome(options.witnessDirectory(), options.home());
        for (Witness witness : witnesses) {
            PoolSurvey survey = of(witness.pool(), witness.paths(), options);
            if (!survey.drives().isEmpty() || survey.hasFailedDriveBeside(options.home())) {
                return Optional.of(survey);
            }
        }
        Optional<DriveLabel> label = DriveLabel.read(options.home());
        if (label.isPresent()) {
            return Optional.of(of(label.get().pool(), label.get().paths(), options));
        }
        if (!witnesses.isEmpty() && !options.stores().exists(options.home())) {
            LOG.warn(
                    "{} was the data directory of a pool, and none of its drives is at {}. If they are not mounted, stop this"
                            + " server, empty that directory, and mount them",
                    options.home(),
                    String.join(", ", witnesses.get(0).paths()));
        }
        return Optional.empty();
    }

    /** Looks in the data directory and in these paths, and in any other that a drive of the pool names. */
    public static PoolSurvey of(String pool, List<String> paths, PoolOptions options) throws IOException {
        PoolSurvey survey = new PoolSurvey(pool, new TreeMap<>());
        Set<Path> next = Stream.concat(Stream.of(options.home()), paths.stream().map(Path::of))
                .collect(Collectors.toSet());
        while (!next.isEmpty()) {
            Map<Path, CompletableFuture<Sighting>> looks = new HashMap<>();
            next.forEach(path -> looks.put(path, Detached.start(() -> Sighting.at(path, options.stores()))));
            Waits.forAll(looks.values(), Waits.after(options.hangTime()));
            looks.forEach((path, look) -> survey.sightings.put(path, look.getNow(Sighting.silent(path))));
            next = survey.drives().stream()
                    .flatMap(drive -> drive.records().paths().stream())
                    .map(Path::of)
                    .filter(path -> !survey.sightings.containsKey(path))
                    .collect(Collectors.toSet());
        }
        return survey;
    }

    private boolean hasFailedDriveBeside(Path home) {
        return sightings.entrySet().stream()
                .anyMatch(seen -> !seen.getKey().equals(home)
                        && seen.getValue() instanceof Sighting.Trouble trouble
                        && trouble.state() == Drives.State.FAILED);
    }

    /** The pool's drives that are here, the one with the latest records first. Of two copies of a drive, the older is left out. */
    public List<Sighting.Drive> drives() {
        Set<String> seen = new HashSet<>();
        return sightings.values().stream()
                .flatMap(sighting -> sighting instanceof Sighting.Drive drive ? Stream.of(drive) : Stream.empty())
                .filter(drive -> drive.records().identity().pool().equals(pool))
                .sorted(Comparator.comparingLong(
                                (Sighting.Drive drive) -> drive.records().version())
                        .reversed())
                .filter(drive -> seen.add(drive.records().drive()))
                .toList();
    }

    /** @throws IOException if no drive is here, with what is wrong in each directory */
    public Sighting.Drive latest() throws IOException {
        return drives().stream()
                .findFirst()
                .orElseThrow(() -> new IOException("none of the pool's drives can be used: " + describeTroubles()));
    }

    /** The latest records that are here. */
    public SortedMap<String, String> readRecords(DriveStores stores) throws IOException {
        return stores.readRecords(latest().path(), "");
    }

    public String describeTroubles() {
        return sightings.values().stream()
                .flatMap(sighting ->
                        sighting instanceof Sighting.Trouble trouble ? Stream.of(trouble.problem()) : Stream.empty())
                .collect(Collectors.joining("; "));
    }
}
