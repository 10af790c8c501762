package io.blocklane.internal.server.cluster.move;

import io.blocklane.internal.server.cluster.group.Group;
import io.blocklane.internal.server.cluster.group.Leadership;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.cluster.rpc.Request;
import io.blocklane.internal.server.copy.CopyJob;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.volume.Differences;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Collectors;

/** The group that volumes move out of. Each request goes to whichever node leads it. */
public record MoveSource(Group group) {
    /** Answers {@link #inventory} on that leader. */
    public static Request.Stock answer(Leadership lead, Request.Inventory request) throws IOException {
        Store store = lead.replica().store();
        List<Request.Stock.Item> items = new ArrayList<>();
        for (Map.Entry<Long, OptionalLong> snapshot :
                store.replicaAccess().parentsAmong(request.snapshots()).entrySet()) {
            long id = snapshot.getKey();
            items.add(new Request.Stock.Item(
                    store.find(id)
                            .orElseThrow(() -> new IOException("a snapshot was deleted meanwhile"))
                            .spec(),
                    snapshot.getValue().isPresent() ? snapshot.getValue().getAsLong() : null,
                    store.replicaAccess().treeOf(id)));
        }
        Map<Long, String> reservations = request.volumes().stream()
                .collect(Collectors.toMap(id -> id, id -> lead.replica().record(Replica.reservationKey(id))));
        lead.confirmLeadership();
        return new Request.Stock(items, reservations);
    }

    Request.Stock inventory(Collection<Long> snapshots, List<Long> volumes) throws IOException {
        return group.onLeader(new Request.Inventory(group.number(), List.copyOf(snapshots), volumes));
    }

    Map<Long, Long> digests(Collection<Long> snapshots) throws IOException {
        return group.onLeader(new Request.ContentDigests(group.number(), List.copyOf(snapshots)))
                .digests();
    }

    Set<String> hostsOf(Set<Long> ids) throws IOException {
        return group.onLeader(new Request.HostsOf(ids)).machines();
    }

    CopyJob jobFor(MovePlan.Step step) {
        long id = step.snapshot().id();
        VolumeSpec base = step.base();
        Request.Compare comparison = new Request.Compare(group.number(), id, base == null ? null : base.id(), null, 0);
        return new CopyJob(
                step.snapshot(),
                base == null ? null : new CopyJob.Base(base.id(), base.size()),
                List.of(from -> group.onLeader(comparison.at(from))),
                ranges -> read(id, ranges));
    }

    private ByteBuffer read(long id, List<Differences.Range> ranges) throws IOException {
        byte[] bytes = group.onLeader(new Request.Read(group.number(), id, id, ranges));
        if (bytes.length != ranges.stream().mapToInt(Differences.Range::length).sum()) {
            throw new IOException("it has a damaged block that no replica can repair: run `blocklane scrub start`");
        }
        return ByteBuffer.wrap(bytes);
    }
}
