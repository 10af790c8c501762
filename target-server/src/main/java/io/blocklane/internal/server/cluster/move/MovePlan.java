package io.blocklane.internal.server.cluster.move;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.catalog.GroupMove;
import io.blocklane.internal.server.cluster.rpc.Request.Stock.Item;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides which snapshots and heads a move has yet to copy, and what each is built from. The copy of a volume is the
 * scratch volume for all of its snapshots: it is given the content of a base, the differences are written to it, and
 * the snapshot is taken. The base is the nearest ancestor that has been copied, so blocks stay shared.
 */
final class MovePlan {
    /**
     * The building of one snapshot or head. All ids are those in the old group.
     *
     * @param base null to start from zeros
     * @param inPlace whether the volume's copy has the base's content already, and the snapshot's up to {@code offset}
     */
    record Step(long volume, VolumeSpec snapshot, @Nullable VolumeSpec base, boolean inPlace, long offset) {}

    private final Map<Long, Item> items = new LinkedHashMap<>();
    private final Map<Long, Arrival> arrivals;
    private final Set<Long> copied;
    private final Map<Long, Item> firstCopiedOfTree = new HashMap<>();
    private final List<Step> snapshots = new ArrayList<>();
    private final List<Step> heads = new ArrayList<>();

    /**
     * @param stock the snapshots and heads, each after its ancestors
     * @param owners maps each snapshot, other than the heads, to its volume
     * @param arrived the state of each volume that has a copy
     * @param present the snapshots whose copies exist
     */
    MovePlan(GroupMove move, List<Item> stock, Map<Long, Long> owners, Map<Long, Arrival> arrived, Set<Long> present) {
        stock.forEach(item -> items.put(item.spec().id(), item));
        arrivals = new HashMap<>(arrived);
        copied = new HashSet<>(present);
        stock.stream()
                .filter(item -> copied.contains(item.spec().id()))
                .forEach(item -> firstCopiedOfTree.putIfAbsent(item.tree(), item));
        for (Item item : stock) {
            long id = item.spec().id();
            Long volume = owners.get(id);
            if (volume != null && !copied.contains(id)) {
                snapshots.add(stepFor(volume, item));
                arrivals.put(volume, Arrival.at(move.serial(), id));
                copied.add(id);
                firstCopiedOfTree.putIfAbsent(item.tree(), item);
            }
        }
        for (long volume : move.volumes()) {
            long head = requireNonNull(move.heads().get(volume));
            // A snapshot with a higher id was taken after the head, so the head would be a step back.
            if (contentOf(volume).filter(content -> content.spec().id() >= head).isEmpty()) {
                heads.add(stepFor(volume, requireNonNull(items.get(head))));
            }
        }
    }

    /** Each builds on those before it. */
    List<Step> snapshots() {
        return snapshots;
    }

    /** They follow the snapshots, and do not depend on each other. */
    List<Step> heads() {
        return heads;
    }

    /** The snapshot or head that the volume's copy equals, if the old group still has it. */
    private Optional<Item> contentOf(long volume) {
        return Optional.ofNullable(arrivals.get(volume))
                .filter(Arrival::isBetweenSteps)
                .map(arrival -> items.get(arrival.base()));
    }

    private Step stepFor(long volume, Item item) {
        Arrival begun = arrivals.get(volume);
        if (begun != null && begun.target() == item.spec().id()) {
            Item base = items.get(begun.base());
            if (begun.base() == Arrival.NONE || (base != null && base.tree() == item.tree())) {
                return new Step(volume, item.spec(), base == null ? null : base.spec(), true, begun.offset());
            }
        }
        Item content = contentOf(volume).orElse(null);
        Stream<Item> ancestors = Stream.iterate(item, Objects::nonNull, child -> items.get(child.parent()))
                .skip(1);
        // Without an ancestor, any relative will do. It keeps the two comparable, which an incremental backup needs.
        Stream<Item> relatives =
                Stream.of(content, firstCopiedOfTree.get(item.tree())).filter(Objects::nonNull);
        Item base = Stream.concat(ancestors, relatives)
                .filter(other ->
                        other.equals(content) || copied.contains(other.spec().id()))
                .filter(other -> other.tree() == item.tree() && canBeResized(other.spec(), item.spec()))
                .findFirst()
                .orElse(null);
        return new Step(
                volume, item.spec(), base == null ? null : base.spec(), base != null && base.equals(content), 0);
    }

    private static boolean canBeResized(VolumeSpec from, VolumeSpec to) {
        return from.size() <= to.size() || to.size() % Volume.PHYSICAL_BLOCK == 0;
    }
}
