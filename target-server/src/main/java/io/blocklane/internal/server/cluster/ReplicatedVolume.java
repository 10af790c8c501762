package io.blocklane.internal.server.cluster;

import io.blocklane.internal.server.cluster.group.Leadership;
import io.blocklane.internal.server.cluster.group.WriteGate;
import io.blocklane.internal.server.cluster.membership.CatalogCopy;
import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.replica.ControlEntry;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.cluster.rpc.Peers;
import io.blocklane.internal.server.cluster.rpc.Request;
import io.blocklane.internal.server.volume.Records;
import io.blocklane.internal.server.volume.Replication;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeIo.Op;
import io.blocklane.internal.server.volume.VolumeIo.Status;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A replicated volume as hosts see it on any node. It serves their I/O only while this node leads its group, and never
 * forwards I/O to the leader. It follows the volume to another group, which hosts experience as a change of leader.
 */
final class ReplicatedVolume implements Volume, Replication, WriteGate {
    /** Caches the local store's volume for one leadership. A rollback replaces the store's volume. */
    private record Local(Leadership lead, Volume volume) {}

    private final NodeContext node;
    private final Peers peers;
    private final VolumePlace.Tracker place;
    private volatile @Nullable Local local;

    /** @param name empty for a scratch volume */
    ReplicatedVolume(NodeContext node, CatalogCopy catalog, Peers peers, Groups groups, String name, VolumeSpec spec) {
        this.node = node;
        this.peers = peers;
        place = new VolumePlace.Tracker(catalog, groups, name, spec);
    }

    @Override
    public VolumeSpec spec() {
        return place.now().spec();
    }

    @Override
    public boolean isReady() {
        return place.now().group().role() != Role.NO_QUORUM;
    }

    @Override
    public Replication replication() {
        return this;
    }

    @Override
    public State stateIn(int group) {
        VolumePlace now = place.now();
        return now.group().number() == group ? now.gate() : State.CLOSED;
    }

    private @Nullable Volume localVolume(VolumePlace now, Leadership lead) {
        Local last = local;
        if (last == null || last.lead() != lead || !last.volume().isReady()) {
            last = lead.replica()
                    .store()
                    .find(now.spec().id())
                    .map(volume -> new Local(lead, volume))
                    .orElse(null);
            local = last;
        }
        return last == null ? null : last.volume();
    }

    @Override
    public boolean tryRead(VolumeIo read) {
        VolumePlace now = place.now();
        Leadership lead = now.servingLeadership();
        Volume volume = lead == null ? null : localVolume(now, lead);
        return lead != null
                && volume != null
                && lead.unappliedWritesTo(now.spec().id(), read.offset(), read.length()) == null
                && volume.tryRead(read)
                && lead.holdsLease();
    }

    @Override
    public void submit(VolumeIo io) {
        VolumePlace now = place.now();
        Leadership lead = now.servingLeadership();
        if (lead == null) {
            io.complete(Status.NOT_LEADER);
            return;
        }
        switch (io.op()) {
            case READ, FIND_EXTENT -> readOnceApplied(now, lead, io);
            // Every write is on a quorum's disks before it is acknowledged.
            case FLUSH -> lead.confirm(io, Status.OK);
            case WRITE, COMPARE_AND_WRITE, OR, DISCARD -> lead.submit(io, this);
        }
    }

    @Override
    public void await(CompletableFuture<?> completion) {
        node.clock().join(completion);
    }

    private void readOnceApplied(VolumePlace now, Leadership lead, VolumeIo io) {
        CompletableFuture<?> applied = lead.unappliedWritesTo(now.spec().id(), io.offset(), io.length());
        if (applied == null) {
            read(now, lead, io);
            return;
        }
        var unused = applied.thenRun(() -> read(now, lead, io)).exceptionally(failure -> {
            io.complete(Status.NOT_LEADER);
            return null;
        });
    }

    private void read(VolumePlace now, Leadership lead, VolumeIo io) {
        // The group deletes a volume that has moved away, which must not fail a read that was under way.
        Consumer<Status> answer =
                status -> lead.confirm(io, stateIn(now.group().number()) == State.CLOSED ? Status.NOT_LEADER : status);
        Volume volume = localVolume(now, lead);
        if (volume == null || io.offset() + io.length() > volume.spec().size()) {
            answer.accept(Status.UNAVAILABLE);
            return;
        }
        CompletableFuture<Boolean> done = new CompletableFuture<>();
        VolumeIo inner = new VolumeIo(io.data(), () -> done.complete(true))
                .prepare(volume, io.op(), io.offset(), io.length(), false);
        var unused = done.thenRun(() -> {
            if (io.op() == Op.READ && inner.status() == Status.DAMAGED) {
                node.background()
                        .execute(() -> answer.accept(
                                now.group().blockRepair().read(volume, io.offset(), io.length(), io.data())));
                return;
            }
            if (io.op() == Op.FIND_EXTENT && inner.status() == Status.OK) {
                io.setExtent(inner.extent());
            }
            answer.accept(inner.status());
        });
        volume.submit(inner);
    }

    @Override
    public Role role() {
        VolumePlace now = place.now();
        Role role = now.group().role();
        return now.isPaused() && role != Role.NO_QUORUM ? Role.ELECTING : role;
    }

    @Override
    public @Nullable String leader() {
        VolumePlace now = place.now();
        return now.isPaused() ? null : now.group().leader();
    }

    @Override
    public long placementChanges() {
        return place.now().changes();
    }

    @Override
    public String reservationRecord() {
        VolumePlace now = place.now();
        Replica replica = now.group().local().replica();
        return replica == null ? "" : replica.record(now.reservationKey());
    }

    @Override
    public boolean replaceReservationRecord(String expected, String next) throws IOException {
        VolumePlace now = place.now();
        Leadership lead = now.servingLeadership();
        if (lead == null) {
            throw now.group().noLeader();
        }
        BooleanSupplier isCurrent =
                () -> lead.replica().record(now.reservationKey()).equals(expected)
                        && stateIn(now.group().number()) != State.CLOSED;
        if (expected.equals(next)) {
            boolean current = isCurrent.getAsBoolean();
            lead.confirmLeadership();
            return current;
        }
        return lead.commitControlEntry(() -> isCurrent.getAsBoolean()
                ? new ControlEntry(List.of(), List.of(new Records.Put(now.reservationKey(), next)))
                : null);
    }

    @Override
    public String askLeader(String question) throws IOException {
        VolumePlace now = place.now();
        String leader = now.group().leader();
        if (leader == null) {
            throw now.group().noLeader();
        }
        return peers.call(
                leader,
                new Request.Ask(now.spec().id(), question),
                node.options().patience());
    }

    @Override
    public void broadcast(String news) {
        peers.callOthers(new Request.Tell(spec().id(), news));
    }
}
