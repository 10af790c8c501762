package io.blocklane.internal.server.catalog;

import io.blocklane.internal.server.catalog.GroupMove.Phase;
import io.blocklane.internal.server.volume.StoreChange;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * The steps of a {@link GroupMove}. A step names the move as its maker last saw it, and is refused if the move has since
 * gone on to another round or phase. That keeps a former leader from interfering with its successor.
 */
public final class MoveChanges {
    private MoveChanges() {}

    private static Optional<GroupMove> unchanged(CatalogState state, GroupMove seen) {
        return state.header()
                .move(seen.serial())
                .filter(now -> now.phase() == seen.phase() && now.heads().equals(seen.heads()));
    }

    private static GroupMove require(CatalogState state, GroupMove seen, Phase phase) {
        return unchanged(state, seen)
                .filter(now -> now.phase() == phase)
                .orElseThrow(() -> CatalogException.conflict("the volumes have changed meanwhile"));
    }

    private static CatalogState delete(CatalogState state, List<Long> ids) {
        return ids.isEmpty() ? state : state.withIntent(new StoreChange.Delete(ids, ids.get(0)));
    }

    private static List<Long> copiesOf(GroupMove move, List<VolumeEntry> entries) {
        return entries.stream().map(entry -> move.copyOf(entry.id())).toList();
    }

    /** Takes new heads. With {@code last}, hosts are paused first, so that the heads are the volumes' final state. */
    public record NextRound(GroupMove seen, boolean last, long hostCap) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            GroupMove move = require(state, seen, Phase.COPYING);
            if (last && move.volumes().stream().anyMatch(state.header()::isInCut)) {
                throw CatalogException.conflict("snapshots of the volumes are being taken");
            }
            Header header = state.header();
            Map<Long, Long> heads = new TreeMap<>();
            Map<Long, Long> sources = new TreeMap<>();
            for (long volume : move.volumes()) {
                heads.put(volume, header.nextIdIn(move.from()));
                sources.put(header.nextIdIn(move.from()), volume);
                header = header.afterTakingId();
            }
            // The last round deletes nothing, since hosts would have to wait for that.
            List<Long> deleted = last ? List.of() : move.obsolete();
            List<Long> kept = last ? move.leftovers() : List.copyOf(move.heads().values());
            CatalogState next = delete(state.with(header), deleted).withIntent(new StoreChange.Snapshot(sources));
            return next.with(
                    next.header().with(move.withRound(heads, kept).in(last ? Phase.FROZEN : Phase.COPYING, hostCap)));
        }
    }

    /** Ends the pause and the cap that a move imposes on hosts, unless the move is past its switch. */
    public record Release(GroupMove seen) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            return unchanged(state, seen)
                    .filter(move -> move.phase() != Phase.SWITCHED)
                    .map(move -> state.with(state.header().with(move.in(Phase.COPYING, 0))))
                    .orElse(state);
        }
    }

    /** @param copied the ids of the volumes and snapshots whose copies are complete */
    public record Switch(GroupMove seen, Set<Long> copied) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            GroupMove move = require(state, seen, Phase.FROZEN);
            SortedMap<String, VolumeEntry> volumes = new TreeMap<>(state.volumes());
            List<Long> obsolete = new ArrayList<>(move.obsolete());
            for (VolumeEntry entry : move.entriesIn(state)) {
                if (!copied.contains(entry.id())) {
                    throw CatalogException.conflict("'" + entry.name() + "' has yet to be copied");
                }
                obsolete.add(entry.id());
                volumes.put(entry.name(), entry.with(entry.spec().withId(move.copyOf(entry.id()))));
            }
            return state.with(state.header()
                            .with(move.withRound(move.heads(), obsolete).in(Phase.SWITCHED, 0)))
                    .withVolumes(volumes);
        }
    }

    /** Lets the new group serve the volumes, and deletes the originals. */
    public record Complete(GroupMove seen) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            return unchanged(state, seen)
                    .filter(move -> move.phase() == Phase.SWITCHED)
                    .map(move -> end(state, move))
                    .orElse(state);
        }
    }

    static CatalogState end(CatalogState state, GroupMove move) {
        return delete(state.with(state.header().without(move)), move.leftovers());
    }

    /** Ends the move of a volume and its companions, and deletes their copies. */
    public record Cancel(String name) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            GroupMove move =
                    state.moveOf(state.volume(Names.check("volume", name))).orElse(null);
            if (move == null) {
                return state;
            }
            if (move.phase() == Phase.SWITCHED) {
                throw CatalogException.conflict("the volume is in group " + move.to() + " already");
            }
            return delete(end(state, move), copiesOf(move, move.entriesIn(state)));
        }
    }

    /**
     * Takes volumes and snapshots that are about to be deleted out of their move, if they are in one.
     *
     * @param doomed a snapshot, or a volume followed by its snapshots
     */
    static CatalogState forget(CatalogState state, List<VolumeEntry> doomed) {
        GroupMove move = state.moveOf(doomed.get(0)).orElse(null);
        if (move == null || move.phase() == Phase.SWITCHED) {
            return state;
        }
        List<Long> rest =
                move.volumes().stream().filter(id -> id != doomed.get(0).id()).toList();
        return delete(
                rest.isEmpty() ? end(state, move) : state.with(state.header().with(move.withVolumes(rest))),
                copiesOf(move, doomed));
    }

    /** The ids that the groups hold for the moves, and that no entry of the catalog has. */
    static Stream<Long> unlistedIds(CatalogState state) {
        return state.header().moves().stream()
                .flatMap(move ->
                        Stream.concat(move.leftovers().stream(), copiesOf(move, move.entriesIn(state)).stream()));
    }
}
