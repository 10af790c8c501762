package io.blocklane.internal.server.cluster.move;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.GroupMove;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.cluster.move.MovePlan.Step;
import io.blocklane.internal.server.cluster.rpc.Request;
import io.blocklane.internal.server.copy.DifferenceWriter;
import io.blocklane.internal.server.volume.Volume;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What is left of a move's present round, according to one state of the catalog. One thread uses it, once. */
final class MoveRound {
    /** Ends a job early, after its progress has been saved. */
    private static final class Interrupted extends IOException {}

    private final GroupMove move;
    private final MoveSource source;
    private final MoveTarget target;
    private final Map<Long, Long> owners;
    private final Map<Long, String> reservations;
    private final MovePlan plan;

    MoveRound(CatalogState state, GroupMove move, MoveSource source, MoveTarget target) throws IOException {
        this.move = move;
        this.source = source;
        this.target = target;
        owners = move.entriesIn(state).stream()
                .filter(entry -> entry.isSnapshot() && !state.header().awaitsContent(entry.id()))
                .collect(Collectors.toMap(
                        VolumeEntry::id,
                        entry -> state.volume(entry.volumeName()).id()));
        Request.Stock stock = source.inventory(
                Stream.concat(owners.keySet().stream(), move.leftovers().stream())
                        .toList(),
                move.volumes());
        reservations = stock.reservations();
        plan = new MovePlan(
                move,
                stock.snapshots(),
                owners,
                target.arrivals(move.volumes()),
                owners.keySet().stream().filter(target::has).collect(Collectors.toSet()));
    }

    GroupMove move() {
        return move;
    }

    /** How many bytes there are to copy. */
    long measure() throws IOException {
        long bytes = 0;
        for (List<Step> steps : List.of(plan.snapshots(), plan.heads())) {
            for (Step step : steps) {
                bytes += source.jobFor(step).measure(step.offset()).bytes();
            }
        }
        return bytes;
    }

    /** Copies until the round is done, and returns true, or until {@code mustYield} says so. */
    boolean copy(DifferenceWriter filler, BooleanSupplier mustYield) throws IOException {
        for (Step step : plan.snapshots()) {
            if (!run(List.of(step), true, filler, mustYield) || mustYield.getAsBoolean()) {
                return false;
            }
        }
        return run(plan.heads(), false, filler, mustYield);
    }

    /** The steps share their log entries, so that hosts do not wait for two entries for each volume. */
    private boolean run(List<Step> steps, boolean areSnapshots, DifferenceWriter filler, BooleanSupplier mustYield)
            throws IOException {
        target.begin(steps);
        int done = 0;
        try {
            for (Step step : steps) {
                Volume copy =
                        target.find(step.volume()).orElseThrow(() -> new IOException("the copy was deleted meanwhile"));
                filler.fill(source.jobFor(step), copy, step.offset(), offset -> {
                    if (mustYield.getAsBoolean()) {
                        target.saveProgress(step, offset);
                        throw new Interrupted();
                    }
                });
                done++;
            }
        } catch (Interrupted e) {
            if (done == 0) {
                return false;
            }
        }
        target.finish(steps.subList(0, done), areSnapshots, reservations);
        return done == steps.size();
    }

    /** After the copy: returns the id of a volume or a snapshot whose copy has another digest, if there is one. */
    Optional<Long> findMismatch() throws IOException {
        Map<Long, Long> originals = new HashMap<>();
        owners.keySet().forEach(snapshot -> originals.put(snapshot, snapshot));
        target.arrivals(move.volumes()).forEach((volume, arrival) -> originals.put(volume, arrival.base()));
        Map<Long, Long> theirs = source.digests(Set.copyOf(originals.values()));
        Map<Long, Long> own = target.digests(originals.keySet());
        return originals.keySet().stream()
                .filter(id -> !Objects.equals(own.get(id), theirs.get(originals.get(id))))
                .findAny();
    }

    /** The ids of the snapshots that have been copied, and of the volumes whose copies equal their heads. */
    Set<Long> copied() throws IOException {
        Set<Long> ids = owners.keySet().stream().filter(target::has).collect(Collectors.toCollection(HashSet::new));
        target.arrivals(move.volumes()).forEach((volume, arrival) -> {
            if (arrival.equals(
                    Arrival.at(move.serial(), requireNonNull(move.heads().get(volume))))) {
                ids.add(volume);
            }
        });
        return ids;
    }
}
