package io.blocklane.internal.server.cluster.resync;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.node.UnansweredException;
import io.blocklane.internal.server.cluster.raft.Position;
import io.blocklane.internal.server.cluster.replica.BlockBatch;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.cluster.replica.ResyncSnapshot;
import io.blocklane.internal.server.cluster.replica.ResyncSnapshot.Item;
import io.blocklane.internal.server.cluster.replica.SnapshotPins;
import io.blocklane.internal.server.cluster.replica.VolumeAncestry;
import io.blocklane.internal.server.cluster.rpc.NodeReport;
import io.blocklane.internal.server.cluster.rpc.Peers;
import io.blocklane.internal.server.cluster.rpc.Request;
import io.blocklane.internal.server.common.Debounce;
import io.blocklane.internal.server.config.Sizes;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.volume.Differences;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeChange;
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
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Brings a replica up to an image of another. It builds each snapshot and volume that it lacks beside what it has, from
 * the nearest relative, so only differences travel and shared blocks stay shared. Until the last step nothing is lost.
 */
final class Resync {
    private static final Logger LOG = LoggerFactory.getLogger(Resync.class);
    private static final Duration RETRY = Duration.ofMillis(500);
    private static final int MAX_RANGES_PER_READ = 256;

    /**
     * Content to build on.
     *
     * @param local its snapshot here
     * @param theirs the same content at the source, if that has it
     */
    private record Base(
            long local,
            long size,
            VolumeAncestry line,
            @Nullable Item theirs) {}

    /** @param bytes how much data differs; -1 if nothing does, not even a hole or the size */
    private record Job(Item item, @Nullable Base base, Request.Compare search, long bytes) {}

    /** The disk has no room for what would have to be copied. Nothing has been. */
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
    private final long rate;
    private final Store store;
    private final BlockBatch batch = new BlockBatch();
    private volatile long index;
    private volatile long total;
    private volatile long startedAt;
    private final AtomicLong received = new AtomicLong();

    Resync(NodeContext node, int group, Peers peers, Replica replica, String source, long rate, long sourceApplied) {
        this.node = node;
        this.group = group;
        this.peers = peers;
        this.replica = replica;
        this.source = source;
        this.rate = rate;
        store = replica.store();
        // Other nodes keep their log from this index on, until the source's snapshot gives the exact one.
        index = sourceApplied;
    }

    NodeReport.Progress progress() {
        long bytes = received.get();
        Long left = bytes == 0
                ? null
                : TimeUnit.NANOSECONDS.toSeconds(
                        (long) ((double) (node.clock().nanoTime() - startedAt) * (total - bytes) / bytes));
        return new NodeReport.Progress(index, bytes, total, left);
    }

    /** Returns how many bytes it copied. */
    long run() throws IOException {
        try {
            ResyncSnapshot image = call(new Request.Freeze(group, node.name()));
            requireUsable(
                    image.position(),
                    replica.isIncomplete() ? -1 : replica.applied().index());
            index = image.position().index();
            replica.expectCopyOf(image);
            ResyncSnapshot own = replica.takeResyncSnapshot(node.name());
            List<Job> jobs = plan(image, own);
            total = jobs.stream().mapToLong(job -> Math.max(0, job.bytes())).sum();
            requireRoom(image);
            LOG.info("Copying {} of group {} from node {}", Sizes.format(total), group, source);
            startedAt = node.clock().nanoTime();
            List<VolumeChange> branches = new ArrayList<>();
            for (Job job : jobs) {
                carryOut(job, own).ifPresent(branches::add);
            }
            replica.become(image, branches);

            LOG.info("This node's replica of group {} has caught up with entry {}", group, index);
            return received.get();
        } finally {
            replica.releaseResyncSnapshot(node.name());
            thawSource();
        }
    }

    private void requireRoom(ResyncSnapshot image) throws NoRoomException {
        long available = store.space().available();
        if (total > available) {
            Set<Long> kept =
                    image.items().stream().map(item -> item.spec().id()).collect(Collectors.toSet());
            throw new NoRoomException(total, available, replica.volumeIds((id, line) -> !kept.contains(id)));
        }
    }

    private void thawSource() {
        try {
            peers.call(
                    source, new Request.Thaw(group, node.name()), node.options().patience());
        } catch (IOException e) {
            LOG.debug("Node {} will notice by itself that the copy is over: {}", source, e.getMessage());
        }
    }

    private void requireUsable(Position position, long least) throws IOException {
        // Two voters at one address would count one disk twice.
        boolean twin = position.voters().entrySet().stream()
                .anyMatch(voter -> !voter.getKey().equals(node.name())
                        && voter.getValue().equals(node.options().address()));
        if (position.index() < least || position.joint() || twin) {
            throw new IOException("it waits for node " + source + " to be ready for a copy");
        }
    }

    private List<Job> plan(ResyncSnapshot image, ResyncSnapshot own) throws IOException {
        Map<Long, Item> theirs = image.items().stream().collect(Collectors.toMap(Item::frozen, item -> item));
        Map<Long, List<Base>> byStretch = new HashMap<>();
        Consumer<Base> offer = base -> base.line()
                .stretches()
                .forEach(stretch -> byStretch
                        .computeIfAbsent(stretch.born(), unused -> new ArrayList<>())
                        .add(base));
        own.items()
                .forEach(item -> offer.accept(
                        new Base(item.frozen(), item.spec().size(), item.line(), theirs.remove(item.frozen()))));
        List<Job> jobs = new ArrayList<>();
        for (Item item : theirs.values().stream()
                .sorted(Comparator.comparingLong((Item one) -> one.line().last().until())
                        .thenComparingLong(one -> one.spec().id()))
                .toList()) {
            Job job = measure(item, nearest(item, byStretch, image.horizon()));
            jobs.add(job);
            offer.accept(new Base(contentOf(job), item.spec().size(), item.line(), item));
        }
        return jobs;
    }

    /** One that the source has too can be compared block by block. Any other has to be an ancestor. */
    private static @Nullable Base nearest(Item item, Map<Long, List<Base>> byStretch, long horizon) {
        return item.line().stretches().stream()
                .flatMap(stretch -> byStretch.getOrDefault(stretch.born(), List.of()).stream())
                .filter(base -> isComparable(base, item)
                        || (base.line().leadsTo(item.line())
                                && base.line().last().until() >= horizon))
                .max(Comparator.comparingLong((Base base) -> item.line().forkFrom(base.line()))
                        .thenComparing(base -> base.line().leadsTo(item.line())))
                .orElse(null);
    }

    private static boolean isComparable(Base base, Item item) {
        return base.theirs() != null && base.theirs().family() == item.family();
    }

    private Job measure(Item item, @Nullable Base base) throws IOException {
        Request.Compare search = base == null
                ? new Request.Compare(group, item.frozen(), null, null, 0)
                : isComparable(base, item)
                        ? new Request.Compare(
                                group,
                                item.frozen(),
                                requireNonNull(base.theirs()).frozen(),
                                null,
                                0)
                        : new Request.Compare(
                                group, item.frozen(), null, base.line().last().until(), 0);
        AtomicLong bytes = new AtomicLong();
        AtomicBoolean differs =
                new AtomicBoolean(base == null || base.size() != item.spec().size());
        Differences.visitAll(from -> call(search.at(from)), (offset, length, hole) -> {
            bytes.addAndGet(hole ? 0 : length);
            differs.compareAndSet(false, length > 0);
        });
        return new Job(item, base, search, differs.get() ? bytes.get() : -1);
    }

    /** The snapshot here that has the item's content, once the job is done. */
    private static long contentOf(Job job) {
        return job.bytes() < 0 && job.item().takesWrites()
                ? requireNonNull(job.base()).local()
                : job.item().frozen();
    }

    /** For a volume that has changed, returns what gives it its new content. */
    private Optional<VolumeChange> carryOut(Job job, ResyncSnapshot own) throws IOException {
        Item item = job.item();
        long content = contentOf(job);
        if (content == item.frozen()) {
            build(job);
        }
        if (!item.takesWrites()) {
            replica.keep(item);
            return Optional.empty();
        }
        boolean untouched = own.items().stream()
                .anyMatch(old -> old.frozen() == content
                        && old.spec().id() == item.spec().id());
        return untouched ? Optional.empty() : Optional.of(new VolumeChange.Branch(item.spec(), content));
    }

    private void build(Job job) throws IOException {
        Item item = job.item();
        Base base = job.base();
        VolumeSpec scratch = new VolumeSpec(
                SnapshotPins.newLocalId(), item.spec().size(), item.spec().blockSize(), true);
        replica.pins().add(node.name(), scratch.id());
        replica.pins().add(node.name(), item.frozen());
        store.apply(
                base == null
                        ? new VolumeChange.Create(scratch)
                        : new VolumeChange.Branch(scratch.withSize(base.size()), base.local()));
        if (base != null && base.size() != scratch.size()) {
            store.apply(new VolumeChange.Resize(scratch.id(), scratch.size()));
        }
        List<Differences.Range> gathered = new ArrayList<>();
        AtomicInteger gatheredBytes = new AtomicInteger();
        Differences.visitAll(from -> call(job.search().at(from)), (offset, length, hole) -> {
            if (gathered.size() == MAX_RANGES_PER_READ
                    || (!hole && gatheredBytes.get() + length > Volume.MAX_TRANSFER)) {
                transfer(item, gathered, scratch.id());
                gatheredBytes.set(0);
            }
            gathered.add(new Differences.Range(offset, length, hole));
            gatheredBytes.addAndGet(hole ? 0 : length);
        });
        transfer(item, gathered, scratch.id());
        store.apply(new VolumeChange.Snapshot(Map.of(item.frozen(), scratch.id())));
        store.apply(new VolumeChange.Delete(List.of(scratch.id()), item.spec().id()));
    }

    /** Empties the list. */
    private void transfer(Item item, List<Differences.Range> ranges, long into) throws IOException {
        List<Differences.Range> data =
                ranges.stream().filter(range -> !range.hole()).toList();
        ByteBuffer bytes = ByteBuffer.wrap(
                call(new Request.Read(group, item.frozen(), item.spec().id(), data)));
        if (bytes.limit() != data.stream().mapToInt(Differences.Range::length).sum()) {
            throw new IOException("node " + source
                    + " has a damaged block that no replica can mend: run `blocklane scrub start` there");
        }
        batch.clear();
        int at = 0;
        for (Differences.Range range : ranges) {
            if (range.hole()) {
                batch.addHole(into, range.offset(), range.length());
            } else {
                batch.addWrite(into, range.offset(), bytes, at, range.length());
                at += range.length();
            }
        }
        batch.applyTo(store, id -> true);
        ranges.clear();
        long due = (long) ((double) received.addAndGet(at) / rate * TimeUnit.SECONDS.toNanos(1));
        node.clock().sleep(Duration.ofNanos(due - (node.clock().nanoTime() - startedAt)));
    }

    /** Hours of copying are not thrown away for a hiccup. A first copy has nothing else to wait for. */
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
                        received.get() == 0 ? Duration.ZERO : node.options().patience())) {
                    throw new IOException("its copy from node " + source + " broke off: " + e.getMessage(), e);
                }
                node.clock().sleep(RETRY);
            }
        }
    }
}
