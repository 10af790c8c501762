package io.blocklane.internal.server.cluster.move;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.catalog.GroupMove;
import io.blocklane.internal.server.cluster.group.Leadership;
import io.blocklane.internal.server.cluster.group.WriteGate;
import io.blocklane.internal.server.cluster.membership.CatalogCopy;
import io.blocklane.internal.server.cluster.move.MovePlan.Step;
import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.replica.ControlEntry;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.store.ReplicaAccess;
import io.blocklane.internal.server.volume.Records;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The group that volumes move into. Every change goes through one {@link Leadership}, so a node that has lost the lead
 * cannot disturb its successor's work, even if it leads again later. Methods take the ids of the old group.
 */
final class MoveTarget {
    private final NodeContext node;
    private final CatalogCopy catalog;
    private final Leadership lead;
    private final GroupMove move;

    /** A copy that is being filled. Its writes go into the group's log, like those of a host. */
    private record Filling(NodeContext node, Leadership lead, VolumeSpec spec) implements Volume {
        @Override
        public boolean isReady() {
            return true;
        }

        @Override
        public boolean tryRead(VolumeIo read) {
            return false;
        }

        @Override
        public void submit(VolumeIo io) {
            lead.submit(io, WriteGate.ALWAYS_OPEN);
        }

        @Override
        public void await(CompletableFuture<?> completion) {
            node.clock().join(completion);
        }
    }

    MoveTarget(NodeContext node, CatalogCopy catalog, Leadership lead, GroupMove move) {
        this.node = node;
        this.catalog = catalog;
        this.lead = lead;
        this.move = move;
    }

    boolean has(long id) {
        return lead.replica().ancestries().containsKey(move.copyOf(id));
    }

    Optional<Volume> find(long id) {
        return lead.replica().writable(move.copyOf(id)).map(copy -> new Filling(node, lead, copy.spec()));
    }

    Map<Long, Arrival> arrivals(List<Long> volumes) throws IOException {
        Map<Long, Arrival> arrivals = new HashMap<>();
        for (long volume : volumes) {
            String stored = lead.replica().record(Replica.arrivalKey(move.copyOf(volume)));
            if (!stored.isEmpty()) {
                arrivals.put(volume, Replica.JSON.readValue(stored, Arrival.class));
            }
        }
        for (long volume : volumes) {
            Arrival arrival = arrivals.get(volume);
            // After a lost quorum, the catalog may have forgotten that hosts have written to that volume.
            if (has(volume) && (arrival == null || arrival.move() != move.serial())) {
                throw new IOException("group " + move.to() + " holds an earlier copy of " + catalog.nameOf(volume)
                        + ", which `blocklane volume move --cancel` deletes");
            }
        }
        return arrivals;
    }

    /** Gives the copies of the steps' volumes the content of their bases, and the sizes of their snapshots. */
    void begin(List<Step> steps) throws IOException {
        List<Long> emptied = steps.stream()
                .filter(step -> !step.inPlace() && step.base() == null && has(step.volume()))
                .map(step -> move.copyOf(step.volume()))
                .toList();
        if (!emptied.isEmpty()) {
            commit(steps, List.of(new StoreChange.Delete(emptied, emptied.get(0))), List.of());
        }
        List<StoreChange> starts = new ArrayList<>();
        List<Records.Edit> edits = new ArrayList<>();
        for (Step step : steps) {
            VolumeSpec base = step.base();
            long copy = move.copyOf(step.volume());
            if (!step.inPlace()) {
                starts.add(
                        base == null
                                ? new StoreChange.Create(step.snapshot().withId(copy))
                                : new StoreChange.Branch(base.withId(copy), move.copyOf(base.id())));
            }
            edits.add(progressOf(step, step.offset()));
        }
        commit(steps, starts, edits);
        List<StoreChange> resizes = steps.stream()
                .filter(step -> find(step.volume())
                        .filter(copy -> copy.spec().size() == step.snapshot().size())
                        .isEmpty())
                .<StoreChange>map(step -> new StoreChange.Resize(
                        move.copyOf(step.volume()), step.snapshot().size()))
                .toList();
        commit(steps, resizes, List.of());
    }

    void saveProgress(Step step, long offset) throws IOException {
        commit(List.of(step), List.of(), List.of(progressOf(step, offset)));
    }

    private Records.Edit progressOf(Step step, long offset) throws IOException {
        VolumeSpec base = step.base();
        return put(
                step,
                new Arrival(
                        move.serial(),
                        base == null ? Arrival.NONE : base.id(),
                        step.snapshot().id(),
                        offset));
    }

    private Records.Edit put(Step step, Arrival arrival) throws IOException {
        return new Records.Put(
                Replica.arrivalKey(move.copyOf(step.volume())), Replica.JSON.writeValueAsString(arrival));
    }

    /** Records that the steps are done, and takes the copies of those that are snapshots and not heads. */
    void finish(List<Step> steps, boolean areSnapshots, Map<Long, String> reservations) throws IOException {
        List<Records.Edit> edits = new ArrayList<>();
        Map<Long, Long> snapshots = new TreeMap<>();
        for (Step step : steps) {
            long copy = move.copyOf(step.volume());
            edits.add(put(step, Arrival.at(move.serial(), step.snapshot().id())));
            edits.add(new Records.Put(Replica.reservationKey(copy), requireNonNull(reservations.get(step.volume()))));
            snapshots.put(move.copyOf(step.snapshot().id()), copy);
        }
        commit(steps, areSnapshots ? List.of(new StoreChange.Snapshot(snapshots)) : List.of(), edits);
    }

    /**
     * The check runs in the leader's worker, after any entry by which a cancellation or a deletion has removed a copy. So
     * nothing is created that the catalog would not delete again.
     */
    private void commit(List<Step> steps, List<StoreChange> changes, List<Records.Edit> edits) throws IOException {
        if (changes.isEmpty() && edits.isEmpty()) {
            return;
        }
        if (!lead.commitControlEntry(() -> areWanted(steps)
                        && changes.stream()
                                .allMatch(change -> ControlEntry.canApply(
                                        change, lead.replica().ancestries()))
                ? new ControlEntry(changes, edits)
                : null)) {
            throw new IOException("the volumes have changed meanwhile");
        }
    }

    private boolean areWanted(List<Step> steps) {
        return catalog.state()
                .header()
                .move(move.serial())
                .filter(now -> now.phase() != GroupMove.Phase.SWITCHED
                        && steps.stream()
                                .allMatch(step -> now.covers(step.volume())
                                        && (now.heads()
                                                        .containsValue(
                                                                step.snapshot().id())
                                                || catalog.volume(
                                                                step.snapshot().id())
                                                        .isPresent())))
                .isPresent();
    }

    /** The digests of the copies of volumes and snapshots. Nothing may be writing to them. */
    Map<Long, Long> digests(Collection<Long> ids) throws IOException {
        lead.awaitStore();
        ReplicaAccess store = lead.replica().store().replicaAccess();
        store.checkpoint();
        Map<Long, Long> byCopy = store.digests(ids.stream().map(move::copyOf).toList(), node::isStopping);
        return ids.stream().collect(Collectors.toMap(id -> id, id -> requireNonNull(byCopy.get(move.copyOf(id)))));
    }

    /** Makes the copies ordinary volumes. From here on, no leader serves with a catalog that lacks the switch. */
    void settle(List<Long> volumes) throws IOException {
        lead.commitControlEntry(() -> new ControlEntry(
                List.of(),
                Stream.concat(
                                Stream.of(lead.replica().requiringCatalog(catalog.version())),
                                volumes.stream().map(id -> new Records.Remove(Replica.arrivalKey(move.copyOf(id)))))
                        .toList()));
    }
}
