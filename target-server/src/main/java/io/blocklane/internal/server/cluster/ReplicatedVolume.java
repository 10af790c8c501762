package io.blocklane.internal.server.cluster;

import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.cluster.group.Group;
import io.blocklane.internal.server.cluster.group.Leadership;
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
import org.jspecify.annotations.Nullable;

/**
 * A replicated volume as hosts see it on any node. It serves their I/O only while this node leads its group, and never
 * forwards I/O to the leader.
 */
final class ReplicatedVolume implements Volume, Replication {
    /** Caches the local store's volume for one leadership. A rollback replaces the store's volume. */
    private record Local(Leadership lead, Volume volume) {}

    private record Known(CatalogState catalog, VolumeSpec spec) {}

    private final NodeContext node;
    private final CatalogCopy catalogCopy;
    private final Peers peers;
    private final Group group;
    private final long id;
    private final String name;
    private final String reservationKey;
    private volatile Known known;
    private volatile @Nullable Local local;

    /** @param name empty for a scratch volume */
    ReplicatedVolume(
            NodeContext node, CatalogCopy catalogCopy, Peers peers, Group group, String name, VolumeSpec spec) {
        this.node = node;
        this.catalogCopy = catalogCopy;
        this.peers = peers;
        this.group = group;
        this.name = name;
        id = spec.id();
        reservationKey = Replica.reservationKey(id);
        known = new Known(catalogCopy.state(), spec);
    }

    /**
     * Returns the spec from the catalog, so that every node reports the same. A new size takes effect once the group
     * has applied the resize.
     */
    @Override
    @SuppressWarnings("ReferenceEquality") // asked for each command
    public VolumeSpec spec() {
        Known last = known;
        CatalogState catalog = catalogCopy.state();
        if (catalog != last.catalog()) {
            VolumeEntry entry = catalog.volumes().get(name);
            last = new Known(
                    catalog,
                    entry == null || entry.id() != id || catalog.header().isResizing(id) ? last.spec() : entry.spec());
            known = last;
        }
        return last.spec();
    }

    @Override
    public boolean isReady() {
        return group.role() != Role.NO_QUORUM;
    }

    @Override
    public Replication replication() {
        return this;
    }

    private @Nullable Volume localVolume(Leadership lead) {
        Local last = local;
        if (last == null || last.lead() != lead || !last.volume().isReady()) {
            last = lead.replica()
                    .store()
                    .find(id)
                    .map(volume -> new Local(lead, volume))
                    .orElse(null);
            local = last;
        }
        return last == null ? null : last.volume();
    }

    @Override
    public boolean tryRead(VolumeIo read) {
        Leadership lead = group.servingLeadership();
        Volume volume = lead == null ? null : localVolume(lead);
        return lead != null && volume != null && volume.tryRead(read) && lead.holdsLease();
    }

    @Override
    public void submit(VolumeIo io) {
        Leadership lead = group.servingLeadership();
        if (lead == null) {
            io.complete(Status.NOT_LEADER);
            return;
        }
        switch (io.op()) {
            case READ, FIND_EXTENT -> read(lead, io);
            // Every write is on a quorum's disks before it is acknowledged.
            case FLUSH -> lead.confirm(io, Status.OK);
            case WRITE, COMPARE_AND_WRITE, OR, DISCARD -> lead.submit(io);
        }
    }

    @Override
    public void await(CompletableFuture<?> completion) {
        node.clock().join(completion);
    }

    private void read(Leadership lead, VolumeIo io) {
        Volume volume = localVolume(lead);
        if (volume == null || io.offset() + io.length() > volume.spec().size()) {
            lead.confirm(io, Status.UNAVAILABLE);
            return;
        }
        CompletableFuture<Boolean> done = new CompletableFuture<>();
        VolumeIo inner = new VolumeIo(io.data(), () -> done.complete(true))
                .prepare(volume, io.op(), io.offset(), io.length(), false);
        var unused = done.thenRun(() -> {
            if (io.op() == Op.READ && inner.status() == Status.DAMAGED) {
                node.background()
                        .execute(() -> lead.confirm(
                                io, group.blockRepair().read(volume, io.offset(), io.length(), io.data())));
                return;
            }
            if (io.op() == Op.FIND_EXTENT && inner.status() == Status.OK) {
                io.setExtent(inner.extent());
            }
            lead.confirm(io, inner.status());
        });
        volume.submit(inner);
    }

    @Override
    public Role role() {
        return group.role();
    }

    @Override
    public @Nullable String leader() {
        return group.leader();
    }

    @Override
    public String reservationRecord() {
        Replica replica = group.local().replica();
        return replica == null ? "" : replica.record(reservationKey);
    }

    @Override
    public boolean replaceReservationRecord(String expected, String next) throws IOException {
        Leadership lead = group.requireLeadership();
        if (expected.equals(next)) {
            boolean current = lead.replica().record(reservationKey).equals(expected);
            lead.confirmLeadership();
            return current;
        }
        return lead.commitControlEntry(
                () -> lead.replica().record(reservationKey).equals(expected)
                        ? new ControlEntry(List.of(), List.of(new Records.Put(reservationKey, next)))
                        : null);
    }

    @Override
    public String askLeader(String question) throws IOException {
        String leader = group.leader();
        if (leader == null) {
            throw group.noLeader();
        }
        return peers.call(leader, new Request.Ask(id, question), node.options().patience());
    }

    @Override
    public void broadcast(String news) {
        peers.callOthers(new Request.Tell(id, news));
    }
}
