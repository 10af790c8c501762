package io.blocklane.internal.server.catalog;

import io.blocklane.internal.server.volume.DriveChoice;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the group for a new volume.
 *
 * @param replicas the number of replicas, or null for the default, which is 3 in a cluster
 * @param groupWith a volume whose group the new volume has to share
 * @param freeSpace the free space of each node that is up
 * @param drives where a single server puts the volume, or null if the request does not say
 */
public record Placement(
        @Nullable Integer replicas,
        @Nullable String groupWith,
        Map<String, Long> freeSpace,
        @Nullable DriveChoice drives) {
    public static final Placement DEFAULT = new Placement(null, null, Map.of(), null);

    private static final int DEFAULT_REPLICAS = 3;
    private static final List<Integer> REPLICAS = List.of(1, 3, 5);
    /** Enough groups for each node to lead one. More groups would only split the batches that make a log fast. */
    private static final int REPLICATED_GROUPS_PER_NODE = 3;

    /** @param state the catalog state, with the chosen group added if it is new */
    record Choice(CatalogState state, int group) {}

    /** @param relative the snapshot that the volume shares blocks with, or the existing volume of the same name */
    Choice choose(CatalogState state, @Nullable VolumeEntry relative) {
        if (replicas != null) {
            requireValid(replicas);
        }
        VolumeEntry partner = groupWith == null ? relative : state.volume(groupWith);
        if (drives != null && !state.cluster().nodes().isEmpty()) {
            throw drivesAreForSingleServer();
        }
        if (drives != null && groupWith != null) {
            throw CatalogException.invalid(
                    "--group-with puts a volume on the other volume's drives, so name no drives or copies");
        }
        if (state.cluster().nodes().isEmpty()) {
            if (replicas != null && replicas > 1) {
                throw CatalogException.invalid(
                        "replicas need a cluster, and this is a single server: see `blocklane cluster init --adopt`");
            }
            return new Choice(state, 0);
        }
        if (partner == null) {
            return chooseOtherThan(
                    ClusterMap.CATALOG_GROUP, state, Objects.requireNonNullElse(replicas, DEFAULT_REPLICAS));
        }
        if (relative != null) {
            requireOneGroup(state, relative, partner, "a volume starts in the group of its data");
        } else {
            state.requireNotMoving(partner);
        }
        if (replicas != null && replicas != state.replicasOf(partner)) {
            throw CatalogException.conflict("it shares the group of '" + partner.name()
                    + "', and so its number of replicas, " + state.replicasOf(partner));
        }
        return new Choice(state, partner.group());
    }

    /** The change that creates the volume. On a single server it goes to the drives of the volume that it is for. */
    StoreChange.Create create(CatalogState state, VolumeSpec spec, @Nullable VolumeEntry relative) {
        VolumeEntry partner = relative != null || groupWith == null ? relative : state.volume(groupWith);
        return new StoreChange.Create(
                spec,
                partner == null || !state.cluster().nodes().isEmpty() ? drives : DriveChoice.beside(partner.id()));
    }

    public static CatalogException drivesAreForSingleServer() {
        return CatalogException.invalid(
                "in a cluster, each node chooses its own drives, and the copies are on other nodes: see --replicas");
    }

    static void requireValid(int replicas) {
        if (!REPLICAS.contains(replicas)) {
            throw CatalogException.invalid("a volume has 1, 3 or 5 replicas, not " + replicas);
        }
    }

    static CatalogException tooFewNodes(int replicas) {
        return CatalogException.conflict(
                replicas
                        + " replicas need as many active nodes that have joined, most of them up: see `blocklane cluster status`");
    }

    /** Also throws if the two are about to be parted by a move. */
    static void requireOneGroup(CatalogState state, VolumeEntry one, VolumeEntry other, String rule) {
        if (!state.moveOf(one).equals(state.moveOf(other))) {
            state.requireNotMoving(one);
            state.requireNotMoving(other);
        }
        if (one.group() != other.group()) {
            throw CatalogException.conflict(rule + ", but '" + one.name() + "' is in group " + one.group() + " and '"
                    + other.name() + "' in group " + other.group()
                    + ": see `blocklane volume move --group-with`");
        }
    }

    /** Chooses a group with {@code count} replicas, or makes one. */
    Choice chooseOtherThan(int excluded, CatalogState state, int count) {
        ClusterMap map = state.cluster();
        Map<Integer, Long> promised = state.volumes().values().stream()
                .filter(volume -> !volume.isSnapshot())
                .collect(Collectors.groupingBy(
                        state::destinationOf,
                        Collectors.summingLong(volume -> volume.spec().size())));
        // Thin volumes use no space at first, so their provisioned size counts too. A node that is down comes last.
        ToLongFunction<String> room = node -> freeSpace.getOrDefault(node, Long.MIN_VALUE / 2)
                - map.groupsWanting(node).stream()
                        .mapToLong(group -> promised.getOrDefault(group.number(), 0L))
                        .sum();
        Comparator<List<String>> roomier = Comparator.comparingLong(
                nodes -> nodes.stream().mapToLong(room).min().orElseThrow());
        Optional<ClusterMap.Group> existing = map.groups().stream()
                .filter(group -> group.number() != excluded && group.replicas() == count && hasQuorum(group.holders()))
                .max(Comparator.comparing((ClusterMap.Group group) ->
                                group.wanted().stream().allMatch(map::isActive))
                        .thenComparingLong(group -> -ReplicaPlanner.crowding(map, group.wanted()))
                        .thenComparing(ClusterMap.Group::wanted, roomier)
                        .thenComparingLong(group -> -promised.getOrDefault(group.number(), 0L)));
        List<String> candidates = map.activeNodes().stream()
                .filter(node -> takesAnotherGroup(map, node, count))
                .sorted(Comparator.comparingLong(room).reversed())
                .toList();
        List<String> up = ReplicaPlanner.fill(
                map,
                List.of(),
                candidates.stream().filter(freeSpace::containsKey).toList(),
                count);
        List<String> fresh = ReplicaPlanner.fill(map, up, candidates, count).stream()
                .sorted()
                .toList();
        if (fresh.size() == count
                && hasQuorum(fresh)
                && existing.filter(group ->
                                ReplicaPlanner.crowding(map, group.wanted()) < ReplicaPlanner.crowding(map, fresh))
                        .isEmpty()
                && existing.filter(group ->
                                !promised.containsKey(group.number()) || roomier.compare(group.wanted(), fresh) > 0)
                        .filter(group -> roomier.compare(group.wanted(), fresh) >= 0)
                        .isEmpty()) {
            ClusterMap.Group group =
                    new ClusterMap.Group(map.nextGroup(), count, fresh, fresh, ClusterMap.Group.FOUNDING);
            return new Choice(state.with(map.with(group)), group.number());
        }
        return new Choice(state, existing.orElseThrow(() -> tooFewNodes(count)).number());
    }

    private boolean hasQuorum(List<String> nodes) {
        return nodes.stream().filter(freeSpace::containsKey).count() > nodes.size() / 2;
    }

    private static boolean takesAnotherGroup(ClusterMap map, String node, int count) {
        List<ClusterMap.Group> held = map.groupsWanting(node);
        return held.size() < ClusterMap.MAX_GROUPS_PER_NODE
                && held.stream().filter(group -> group.replicas() == count).count()
                        < (count == 1 ? 1 : REPLICATED_GROUPS_PER_NODE);
    }
}
