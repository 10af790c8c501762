package io.blocklane.internal.server.cluster.resync;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.node.UnansweredException;
import io.blocklane.internal.server.cluster.raft.Position;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.cluster.replica.ResyncSnapshot;
import io.blocklane.internal.server.cluster.replica.ResyncSnapshot.Item;
import io.blocklane.internal.server.cluster.replica.VolumeAncestry;
import io.blocklane.internal.server.cluster.rpc.NodeReport;
import io.blocklane.internal.server.cluster.rpc.Peers;
import io.blocklane.internal.server.cluster.rpc.Request;
import io.blocklane.internal.server.common.Debounce;
import io.blocklane.internal.server.config.Sizes;
import io.blocklane.internal.server.copy.CopyJob;
import io.blocklane.internal.server.copy.CopyMeter;
import io.blocklane.internal.server.copy.SnapshotCopier;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.volume.CopyProgress;
import io.blocklane.internal.server.volume.Differences;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Brings a replica up to a {@link ResyncSnapshot} of another. It has a {@link SnapshotCopier} build each missing
 * snapshot, and a new version of
 * each changed volume, beside the existing content. Each starts from its nearest local relative, which is usually the
 * replica's outdated copy of the volume, so only differences are transferred and shared blocks stay shared. The replica
 * keeps its old content until the final, atomic switch.
 */
final class Resync {
    private static final Logger LOG = LoggerFactory.getLogger(Resync.class);
    private static final Duration RETRY = Duration.ofMillis(500);

    /**
     * Local content that a missing item can be built from.
     *
     * @param local the id of the local snapshot that has the content
     * @param theirs the same content at the source, or null if the source does not have it
     */
    private record Base(
            long local,
            long size,
            VolumeAncestry ancestry,
            @Nullable Item theirs) {}

    /** The plan for building one item. */
    private record Job(Item item, @Nullable Base base, CopyJob copy, CopyJob.Size size) {}

    /** The disk has no room for the data that the resync needs. Nothing has been copied. */
    static final class NoRoomException extends IOException {
        private final long needed;
        private final Set<Long> deleted;

        NoRoomException(long needed, long available, Set<Long> deleted) {
            super("its disk is full: catching up takes " + Sizes.format(needed) + ", and there is room for "
                    + Sizes.format(available) + "; free some space on it, or delete volumes or snapshots");
            this.needed = needed;
            this.deleted = deleted;
        }

        long needed() {
            return needed;
        }

        /** The replica's volumes and snapshots that the group no longer has. */
        Set<Long> deleted() {
            return deleted;
        }
    }

    private final NodeContext node;
    private final int group;
    private final Peers peers;
    private final Replica replica;
    private final String source;

    private final Store store;
    private final CopyMeter meter;
    private final SnapshotCopier copier;
    private volatile long index;

    Resync(NodeContext node, int group, Peers peers, Replica replica, String source, long rate, long sourceApplied) {
        this.node = node;
        this.group = group;
        this.peers = peers;
        this.replica = replica;
        this.source = source;
        store = replica.store();
        meter = new CopyMeter(node.clock(), () -> rate);
        copier = new SnapshotCopier(store::apply, store::find, meter);
        // Other nodes keep their log from this index on, until the source's snapshot gives the exact one.
        index = sourceApplied;
    }

    NodeReport.Progress progress() {
        CopyProgress now = meter.progress();
        return new NodeReport.Progress(index, now.bytes(), now.total(), now.secondsLeft());
    }

    /** Runs the resync, and returns how many bytes it copied. */
    long run() throws IOException {
        try {
            ResyncSnapshot wanted = call(new Request.TakeResyncSnapshot(group, node.name()));
            requireUsable(
                    wanted.position(),
                    replica.isIncomplete() ? -1 : replica.applied().index());
            index = wanted.position().index();
            replica.resyncSnapshots().raiseHorizon(wanted);
            ResyncSnapshot own = replica.resyncSnapshots().take(node.name());
            List<Job> jobs = plan(wanted, own);
            long total = jobs.stream().mapToLong(job -> job.size().bytes()).sum();
            requireRoom(wanted, total);
            LOG.info("Copying {} of group {} from node {}", Sizes.format(total), group, source);
            meter.expect(total);
            List<StoreChange> branches = new ArrayList<>();
            for (Job job : jobs) {
                runJob(job, own).ifPresent(branches::add);
            }
            replica.resyncSnapshots().install(wanted, branches);

            LOG.info("This node's replica of group {} has caught up with entry {}", group, index);
            return meter.progress().bytes();
        } finally {
            replica.resyncSnapshots().release(node.name());
            releaseSourceSnapshot();
        }
    }

    private void requireRoom(ResyncSnapshot wanted, long total) throws NoRoomException {
        long available = store.space().available();
        if (total > available) {
            Set<Long> kept =
                    wanted.items().stream().map(item -> item.spec().id()).collect(Collectors.toSet());
            throw new NoRoomException(total, available, replica.volumeIds((id, ancestry) -> !kept.contains(id)));
        }
    }

    private void releaseSourceSnapshot() {
        try {
            peers.call(
                    source,
                    new Request.ReleaseResyncSnapshot(group, node.name()),
                    node.options().patience());
        } catch (IOException e) {
            LOG.debug("Node {} will notice by itself that the copy is over: {}", source, e.getMessage());
        }
    }

    private void requireUsable(Position position, long minIndex) throws IOException {
        // Two voters at one address would count one disk twice.
        boolean twin = position.voters().entrySet().stream()
                .anyMatch(voter -> !voter.getKey().equals(node.name())
                        && voter.getValue().equals(node.options().address()));
        if (position.index() < minIndex || position.joint() || twin) {
            throw new IOException("it waits for node " + source + " to be ready for a copy");
        }
    }

    private List<Job> plan(ResyncSnapshot wanted, ResyncSnapshot own) throws IOException {
        Map<Long, Item> missing = wanted.items().stream().collect(Collectors.toMap(Item::snapshotId, item -> item));
        Map<Long, List<Base>> byStretch = new HashMap<>();
        Consumer<Base> offer = base -> base.ancestry()
                .stretches()
                .forEach(stretch -> byStretch
                        .computeIfAbsent(stretch.born(), unused -> new ArrayList<>())
                        .add(base));
        for (Item item : own.items()) {
            Item theirs = missing.remove(item.snapshotId());
            offer.accept(new Base(item.snapshotId(), item.spec().size(), item.ancestry(), theirs));
        }
        List<Job> jobs = new ArrayList<>();
        for (Item item : missing.values().stream()
                .sorted(Comparator.comparingLong(
                                (Item one) -> one.ancestry().last().until())
                        .thenComparingLong(one -> one.spec().id()))
                .toList()) {
            Job job = measure(item, nearest(item, byStretch, wanted.horizon()));
            jobs.add(job);
            offer.accept(new Base(contentOf(job), item.spec().size(), item.ancestry(), item));
        }
        return jobs;
    }

    /**
     * Returns the best base for the item, or null if there is none. A base that the source has too can be compared
     * block by block. Any other base has to be an ancestor of the item, and no older than the source's
     * horizon, before which the source cannot tell what has changed.
     */
    private static @Nullable Base nearest(Item item, Map<Long, List<Base>> byStretch, long horizon) {
        return item.ancestry().stretches().stream()
                .flatMap(stretch -> byStretch.getOrDefault(stretch.born(), List.of()).stream())
                .filter(base -> isComparable(base, item)
                        || (base.ancestry().leadsTo(item.ancestry())
                                && base.ancestry().last().until() >= horizon))
                .max(Comparator.comparingLong((Base base) -> item.ancestry().forkFrom(base.ancestry()))
                        .thenComparing(base -> base.ancestry().leadsTo(item.ancestry())))
                .orElse(null);
    }

    private static boolean isComparable(Base base, Item item) {
        return base.theirs() != null && base.theirs().tree() == item.tree();
    }

    private Job measure(Item item, @Nullable Base base) throws IOException {
        Request.Compare comparison = base == null
                ? new Request.Compare(group, item.snapshotId(), null, null, 0)
                : isComparable(base, item)
                        ? new Request.Compare(
                                group,
                                item.snapshotId(),
                                requireNonNull(base.theirs()).snapshotId(),
                                null,
                                0)
                        : new Request.Compare(
                                group,
                                item.snapshotId(),
                                null,
                                base.ancestry().last().until(),
                                0);
        CopyJob copy = new CopyJob(
                new VolumeSpec(
                        item.snapshotId(), item.spec().size(), item.spec().blockSize(), false),
                base == null ? null : new CopyJob.Base(base.local(), base.size()),
                List.of(from -> call(comparison.at(from))),
                ranges -> read(item, ranges));
        return new Job(item, base, copy, copy.measure(0));
    }

    /** The id of the local snapshot that has the item's content, once the job is done. */
    private static long contentOf(Job job) {
        return job.size().isNothing() && job.item().standsForVolume()
                ? requireNonNull(job.base()).local()
                : job.item().snapshotId();
    }

    /** Runs a job. For a volume that has changed, returns the change that gives the volume its new content. */
    private Optional<StoreChange> runJob(Job job, ResyncSnapshot own) throws IOException {
        Item item = job.item();
        long content = contentOf(job);
        if (content == item.snapshotId()) {
            build(job);
        }
        if (!item.standsForVolume()) {
            replica.resyncSnapshots().keep(item);
            return Optional.empty();
        }
        boolean untouched = own.items().stream()
                .anyMatch(old -> old.snapshotId() == content
                        && old.spec().id() == item.spec().id());
        return untouched ? Optional.empty() : Optional.of(new StoreChange.Branch(item.spec(), content));
    }

    private void build(Job job) throws IOException {
        long scratch = VolumeSpec.newLocalId();
        replica.pins().add(node.name(), scratch);
        replica.pins().add(node.name(), job.item().snapshotId());
        copier.build(job.copy(), scratch);
    }

    private ByteBuffer read(Item item, List<Differences.Range> ranges) throws IOException {
        ByteBuffer bytes = ByteBuffer.wrap(
                call(new Request.Read(group, item.snapshotId(), item.spec().id(), ranges)));
        if (bytes.limit() != ranges.stream().mapToInt(Differences.Range::length).sum()) {
            throw new IOException("node " + source
                    + " has a damaged block that no replica can repair: run `blocklane scrub start` there");
        }
        return bytes;
    }

    /**
     * Calls the source, and retries for a while if it does not answer, so that a brief outage does not waste hours of
     * copying. A resync that has received nothing yet fails at once.
     */
    private <R> R call(Request<R> request) throws IOException {
        Debounce failing = new Debounce(node.clock());
        while (true) {
            if (node.isStopping()) {
                throw new InterruptedIOException("the server is stopping");
            }
            try {
                return peers.call(source, request);
            } catch (UnansweredException e) {
                if (failing.isTrueFor(
                        true,
                        meter.progress().bytes() == 0
                                ? Duration.ZERO
                                : node.options().patience())) {
                    throw new IOException("its copy from node " + source + " broke off: " + e.getMessage(), e);
                }
                node.clock().sleep(RETRY);
            }
        }
    }
}
