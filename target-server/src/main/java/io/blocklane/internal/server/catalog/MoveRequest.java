package io.blocklane.internal.server.catalog;

import io.blocklane.internal.server.volume.VolumeSpec;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * An administrator's request to put a volume into another group, or to give it another number of replicas. It starts a
 * {@link GroupMove}, unless the volume's own group can simply gain or lose replicas.
 *
 * @param rate the limit of the copy in bytes a second, or null to leave it as it is
 * @param force whether volumes may lose replicas that the request does not ask to take from them
 * @param freeSpace the free space of each node that is up
 */
public record MoveRequest(String name, Goal goal, @Nullable Long rate, boolean force, Map<String, Long> freeSpace)
        implements CatalogChange {
    static final int MAX_MOVES = 256;

    public sealed interface Goal {}

    public record GroupWith(String volume) implements Goal {}

    /** Any group but this one, with as many replicas. */
    public record Leave(int group) implements Goal {}

    /**
     * @param wholeGroup whether all volumes of the group get that number
     * @param leader the group's leader, if it has one. It keeps its replica, because the hosts have a path to it
     */
    public record Replicas(
            int count, boolean wholeGroup, @Nullable String leader) implements Goal {}

    @Override
    public CatalogState applyTo(CatalogState state) {
        VolumeEntry volume = state.volume(Names.check("volume", name));
        if (goal instanceof Replicas replicas) {
            Placement.requireValid(replicas.count());
        }
        GroupMove running = state.moveOf(volume).orElse(null);
        boolean wholeGroup = goal instanceof Replicas replicas && replicas.wholeGroup();
        if (running != null && !wholeGroup && isMetBy(state, running.to())) {
            return rate == null ? state : state.with(state.header().with(running.withRate(rate)));
        }
        state.requireNotMoving(volume);
        if (isMetBy(state, volume.group())) {
            return state;
        }
        List<VolumeEntry> members = Companions.of(state, volume);
        if (goal instanceof Replicas replicas) {
            List<String> all = state.volumesIn(volume.group());
            boolean settled = state.header().moves().stream().noneMatch(move -> move.involves(volume.group()))
                    && state.header().scratch().values().stream()
                            .noneMatch(spec -> VolumeSpec.groupOf(spec.id()) == volume.group());
            if (wholeGroup || (settled && members.size() == all.size())) {
                return changeReplicas(state, volume, replicas, settled);
            }
        }
        return startMove(state, volume, members);
    }

    private boolean isMetBy(CatalogState state, int group) {
        if (goal instanceof GroupWith partner) {
            return state.destinationOf(state.volume(partner.volume())) == group;
        } else if (goal instanceof Leave leave) {
            return leave.group() != group;
        }
        return state.cluster().group(group).orElseThrow().replicas() == ((Replicas) goal).count();
    }

    private CatalogState changeReplicas(CatalogState state, VolumeEntry volume, Replicas wanted, boolean settled) {
        if (!settled) {
            throw CatalogException.conflict("a move, a backup or a restore is under way in group " + volume.group()
                    + ": wait for that, or see `blocklane volume move --cancel`");
        }
        if (!wanted.wholeGroup()) {
            requireConsent(state, volume, state.volumesIn(volume.group()), wanted.count());
        }
        ClusterMap map = state.cluster();
        return state.with(ReplicaPlanner.withReplicas(
                map, map.group(volume.group()).orElseThrow(), wanted.count(), freeSpace.keySet(), wanted.leader()));
    }

    private CatalogState startMove(CatalogState state, VolumeEntry volume, List<VolumeEntry> members) {
        members.forEach(state::requireNotMoving);
        if (state.header().moves().size() >= MAX_MOVES) {
            throw CatalogException.conflict("a cluster runs at most " + MAX_MOVES + " moves at once");
        }
        Placement.Choice place = choose(state, volume);
        CatalogState next = place.state();
        requireConsent(
                state,
                volume,
                members.stream().map(VolumeEntry::name).toList(),
                next.cluster().group(place.group()).orElseThrow().replicas());
        GroupMove move = new GroupMove(
                state.header().nextVolume(),
                volume.group(),
                place.group(),
                members.stream().map(VolumeEntry::id).toList(),
                Objects.requireNonNullElse(rate, 0L),
                0,
                GroupMove.Phase.COPYING,
                Map.of(),
                List.of());
        Map<Long, String> names = state.namesById();
        for (VolumeEntry entry : move.entriesIn(state)) {
            String twin = names.get(move.copyOf(entry.id()));
            if (twin != null) {
                throw CatalogException.conflict("'" + twin + "' in group " + move.to()
                        + " is left from an earlier move of '" + entry.name() + "': check it, and delete it first");
            }
        }
        return next.with(next.header().afterTakingId().with(move));
    }

    private Placement.Choice choose(CatalogState state, VolumeEntry volume) {
        if (goal instanceof GroupWith partner) {
            return new Placement.Choice(state, state.destinationOf(state.volume(partner.volume())));
        }
        return new Placement(null, null, freeSpace, null)
                .chooseOtherThan(
                        volume.group(),
                        state,
                        goal instanceof Replicas replicas ? replicas.count() : state.replicasOf(volume));
    }

    private void requireConsent(CatalogState state, VolumeEntry volume, List<String> affected, int replicas) {
        List<String> unasked = affected.stream()
                .filter(other -> !(goal instanceof Replicas && other.equals(volume.name())))
                .toList();
        if (!force && replicas < state.replicasOf(volume) && !unasked.isEmpty()) {
            throw CatalogException.needsForce(
                    Names.list(unasked) + " would go from " + state.replicasOf(volume) + " replicas to " + replicas);
        }
    }
}
