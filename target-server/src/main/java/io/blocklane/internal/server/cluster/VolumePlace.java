package io.blocklane.internal.server.cluster;

import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.catalog.GroupMove;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.cluster.group.Group;
import io.blocklane.internal.server.cluster.group.Leadership;
import io.blocklane.internal.server.cluster.group.WriteGate;
import io.blocklane.internal.server.cluster.membership.CatalogCopy;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where a volume is, according to one state of the catalog.
 *
 * @param spec the spec from the catalog, so that every node reports the same. A new size takes effect once the group has
 *     applied the resize
 * @param nodes the numbers of the nodes that hosts need a path to
 * @param changes see {@link Replication#placementChanges}
 */
record VolumePlace(
        CatalogState catalog,
        VolumeSpec spec,
        Group group,
        String reservationKey,
        WriteGate.State gate,
        List<Integer> nodes,
        long changes) {

    /** Whether a move keeps every group from serving the volume. */
    boolean isPaused() {
        return gate == WriteGate.State.CLOSED;
    }

    @Nullable
    Leadership servingLeadership() {
        return isPaused() ? null : group.servingLeadership();
    }

    /** Keeps one volume's place in step with this node's copy of the catalog. This class is thread-safe. */
    static final class Tracker {
        private final CatalogCopy catalog;
        private final Groups groups;
        private final String wwid;
        private String name;
        private volatile VolumePlace last;

        Tracker(CatalogCopy catalog, Groups groups, String name, VolumeSpec spec) {
            this.catalog = catalog;
            this.groups = groups;
            this.name = name;
            wwid = catalog.volume(spec.id()).map(VolumeEntry::wwid).orElse("");
            last = new VolumePlace(
                    CatalogState.EMPTY,
                    spec,
                    groups.ofVolume(spec.id()),
                    Replica.reservationKey(spec.id()),
                    WriteGate.State.OPEN,
                    numbersAround(catalog.state(), VolumeSpec.groupOf(spec.id())),
                    0);
        }

        @SuppressWarnings("ReferenceEquality") // asked for each command
        VolumePlace now() {
            VolumePlace known = last;
            return known.catalog == catalog.state() ? known : update();
        }

        private synchronized VolumePlace update() {
            CatalogState state = catalog.state();
            VolumePlace old = last;
            VolumeEntry entry = entryIn(state);
            if (entry == null) {
                last = new VolumePlace(
                        state, old.spec, old.group, old.reservationKey, old.gate, old.nodes, old.changes);
                return last;
            }
            WriteGate.State gate = gateOf(state, entry);
            List<Integer> nodes = numbersAround(state, entry.group());
            boolean changed = entry.id() != old.spec.id()
                    || old.isPaused() != (gate == WriteGate.State.CLOSED)
                    || !nodes.equals(old.nodes);
            last = new VolumePlace(
                    state,
                    state.header().isResizing(entry.id()) ? old.spec.withId(entry.id()) : entry.spec(),
                    groups.get(entry.group()),
                    Replica.reservationKey(entry.id()),
                    gate,
                    nodes,
                    old.changes + (changed ? 1 : 0));
            return last;
        }

        /** Follows the volume to a new name. A scratch volume, which has no name, has no entry. */
        private @Nullable VolumeEntry entryIn(CatalogState state) {
            long serial = VolumeSpec.serialOf(last.spec.id());
            VolumeEntry entry = state.volumes().get(name);
            if (!name.isEmpty() && (entry == null || entry.serial() != serial)) {
                entry = state.findWwid(wwid)
                        .filter(other -> other.serial() == serial)
                        .orElse(null);
                name = entry == null ? name : entry.name();
            }
            return entry;
        }

        private static WriteGate.State gateOf(CatalogState state, VolumeEntry entry) {
            if (state.moveOf(entry)
                    .filter(move -> move.phase() != GroupMove.Phase.COPYING)
                    .isPresent()) {
                return WriteGate.State.CLOSED;
            }
            return state.header().isInCut(entry.id()) ? WriteGate.State.HELD : WriteGate.State.OPEN;
        }

        private static List<Integer> numbersAround(CatalogState state, int group) {
            return state.nodesAround(group).stream()
                    .map(ClusterMap.Node::number)
                    .toList();
        }
    }
}
