package io.blocklane.internal.server.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blocklane.internal.server.common.Closeables;
import io.blocklane.internal.server.store.check.MetadataAudit;
import io.blocklane.internal.server.store.check.Scrub;
import io.blocklane.internal.server.store.check.StartupInspection;
import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.device.BlockingJobs;
import io.blocklane.internal.server.store.device.DataDirectory;
import io.blocklane.internal.server.store.device.Devices;
import io.blocklane.internal.server.store.device.Headroom;
import io.blocklane.internal.server.store.device.SlotDevice;
import io.blocklane.internal.server.store.device.StallWatch;
import io.blocklane.internal.server.store.device.StoreDamagedException;
import io.blocklane.internal.server.store.device.StoreHealth;
import io.blocklane.internal.server.store.device.StoreScheduler;
import io.blocklane.internal.server.store.device.Watermark;
import io.blocklane.internal.server.store.device.WatermarkFile;
import io.blocklane.internal.server.store.device.WriteBehind;
import io.blocklane.internal.server.store.journal.JournalLog;
import io.blocklane.internal.server.store.map.BlockReader;
import io.blocklane.internal.server.store.map.BlockSources;
import io.blocklane.internal.server.store.map.DamageTracker;
import io.blocklane.internal.server.store.map.ExtentFinder;
import io.blocklane.internal.server.store.map.QueuedRead;
import io.blocklane.internal.server.store.metadata.Keys;
import io.blocklane.internal.server.store.metadata.Metadata;
import io.blocklane.internal.server.store.metadata.MetadataBatch;
import io.blocklane.internal.server.store.metadata.VersionedMetadata;
import io.blocklane.internal.server.store.snapshot.Layer;
import io.blocklane.internal.server.store.snapshot.SpaceAccounting;
import io.blocklane.internal.server.store.snapshot.StoredVolume;
import io.blocklane.internal.server.store.write.SpaceLimiter;
import io.blocklane.internal.server.volume.BlockingIo;
import io.blocklane.internal.server.volume.Completions;
import io.blocklane.internal.server.volume.Differences;
import io.blocklane.internal.server.volume.Latencies;
import io.blocklane.internal.server.volume.PoolSpace;
import io.blocklane.internal.server.volume.Records;
import io.blocklane.internal.server.volume.SpaceLimit;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.StoreMonitor;
import io.blocklane.internal.server.volume.StoredVolumes;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeSpace;
import java.io.Closeable;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.Condition;
import java.util.function.Consumer;
import java.util.function.LongFunction;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The storage engine: the volumes and records of one data directory.
 *
 * <p>Payload lives in the slot files, the block map and all other metadata in RocksDB, and the changes since the last
 * checkpoint in the journal. {@link StoreWriter} describes the write path, {@link BlockReader} the read path, and
 * {@link Recovery} what happens after a crash. Several stores can run in one process, and share only the block cache.
 */
public final class Store implements StoredVolumes, Records, StoreMonitor, Closeable {
    private static final Logger LOG = LoggerFactory.getLogger(Store.class);

    private final Metadata metadata;
    private final Devices devices;
    private final SlotDevice slots;
    private final SpaceLimiter capacity;
    private final SpaceAccounting accounts;
    private final StoreHealth health = new StoreHealth();
    private final StoreState state;
    private final StoreWriter writer;
    private final StoreScheduler scheduler;
    private final List<Closeable> resources;
    private final DamageTracker damage;
    private final BlockSources sources;
    private final BlockReader reader;
    private final ReplicaAccess replicaAccess;
    private final AtomicBoolean closed = new AtomicBoolean();

    /**
     * Loads the store and runs crash recovery. {@code resources} are closed, in order, when the store is closed.
     *
     * @param vouched the watermark that a {@link StartupInspection} of this metadata and these devices has returned
     * @param migrating whether the directory is still marked as format 1
     */
    Store(
            StoreScheduler scheduler,
            Metadata stored,
            Devices devices,
            Watermark vouched,
            boolean migrating,
            Headroom headroom,
            StoreOptions options,
            List<Closeable> resources)
            throws IOException {
        WatermarkFile watermark = new WatermarkFile(devices.watermark(), vouched);
        metadata = new VersionedMetadata(stored, watermark);
        this.scheduler = scheduler;
        this.resources = resources;
        this.devices = devices;
        slots = devices.slots();
        SlotDevice journal = devices.journal();
        StallWatch watch = new StallWatch();
        state = StoreState.load(
                new Requests(),
                metadata,
                new JournalLog(journal, headroom::releaseBallast),
                watermark,
                new BlockingJobs(scheduler, health, watch),
                options.mapCacheBytes());
        damage = new DamageTracker(metadata);
        sources = new BlockSources(
                state.map(),
                options.blockCache().newShare(),
                new WriteBehind(slots, () -> {
                    health.noteNoSpace();
                    headroom.releaseBallast();
                }),
                slots);
        reader = new BlockReader(sources, damage);
        accounts = new SpaceAccounting(state.volumes());
        capacity = new SpaceLimiter(state.allocator(), accounts, headroom);
        writer = new StoreWriter(
                scheduler,
                metadata,
                devices,
                headroom,
                capacity,
                state,
                reader,
                sources.writeBehind(),
                watch,
                health,
                Recovery.run(metadata, slots, journal, state, migrating),
                options.spin());
        replicaAccess = new ReplicaAccess(metadata, slots, state, writer, reader, damage);
    }

    Store start() {
        // Recovery has changed the state from the thread that opened the store. From here on only the writer may.
        state.owner().release();
        writer.start();
        return this;
    }

    public static Store open(Path path, StoreOptions options) throws IOException {
        return StoreDirectory.recover(path, options).start();
    }

    /** Opens a store for {@link #check}. Recovery runs as at any start, but the writer thread is not started. */
    public static Store openForCheck(Path path, StoreOptions options) throws IOException {
        DataDirectory.requireExisting(path);
        return StoreDirectory.recover(path, options);
    }

    /** Sets the function that turns a volume or snapshot id into its name in log messages. It must not block. */
    public void nameVolumesBy(LongFunction<String> names) {
        damage.nameVolumesBy(names);
    }

    @Override
    public void apply(StoreChange change) throws IOException {
        if (change instanceof StoreChange.Create create) {
            writer.createVolume(create.spec());
            return;
        }
        if (change instanceof StoreChange.Resize resize) {
            discardBeyond(state.volumes().require(resize.id()), resize.size());
        }
        writer.changeTree(change);
    }

    private void discardBeyond(StoredVolume volume, long size) throws IOException {
        long end = volume.spec().size();
        if (size >= end) {
            return;
        }
        volume.limitWrites(size);
        replicaAccess.checkpoint();
        BlockingIo io = new BlockingIo(volume, 0);
        long pageBytes = (long) Layer.ENTRIES * Block.SIZE;
        for (long offset = size; offset < end; offset += Volume.MAX_DISCARD) {
            offset = Math.max(
                    offset, pageBytes * state.map().nextStoredPage(volume, offset / pageBytes, end / pageBytes + 1));
            if (offset < end) {
                io.discard(offset, (int) Math.min(Volume.MAX_DISCARD, end - offset));
            }
        }
    }

    @Override
    public Optional<Volume> find(long id) {
        return Optional.ofNullable(state.volumes().get(id));
    }

    @Override
    public VolumeSpace space(long id, List<Long> snapshots) {
        return accounts.of(id, snapshots);
    }

    @Override
    public List<VolumeSpace> spaceOfSnapshots(List<Long> ids) {
        return accounts.ofSnapshots(ids);
    }

    @Override
    public PoolSpace space() {
        return capacity.describe();
    }

    /** As {@link #space()}, but the available space may be 2 s old, and the call never waits for the disk. */
    public PoolSpace recentSpace() {
        return capacity.describeRecent();
    }

    /** Only the available bytes of {@link #space()}, which are quick to find however many volumes there are. */
    public long availableBytes() {
        return capacity.availableBytes();
    }

    /** Only the available bytes of {@link #recentSpace}. */
    public long recentAvailableBytes() {
        return capacity.recentAvailableBytes();
    }

    public long checksumFailures() {
        return damage.failures();
    }

    public Latencies.Sample syncLatencies() {
        return writer.syncer().rounds();
    }

    /** Whether one of the store's files has been deleted, and exists only for as long as the store stays open. */
    public boolean hasDeletedFiles() {
        return devices.hasDeletedFiles();
    }

    public long usedBytes() {
        return capacity.usedBytes();
    }

    /** Lowers the size of the map cache, when another store needs a share of the memory. */
    public void shrinkMapCache(long bytes) {
        state.map().shrinkCache(bytes);
    }

    @Override
    public void limit(SpaceLimit limit) {
        capacity.limit(limit);
    }

    @Override
    public boolean isUnchangedSince(long id, long snapshot) {
        return accounts.isUnchangedSince(id, snapshot);
    }

    @Override
    public void diff(long snapshot, OptionalLong base, DiffVisitor visitor) throws IOException {
        Differences.visitAll(from -> replicaAccess.differences(snapshot, base, from), visitor);
    }

    public ReplicaAccess replicaAccess() {
        return replicaAccess;
    }

    @Override
    public void scrub(ScrubVisitor visitor) throws IOException {
        long failures = damage.failures();
        try {
            if (health.isOk()) {
                replicaAccess.checkpoint();
            }
            new Scrub(metadata, slots, state.volumes(), reader, visitor).run();
        } catch (StoreDamagedException e) {
            damage.foundInMetadata(e);
            throw e;
        }
        damage.forgetUnlessFoundSince(failures);
    }

    /** Checks the map, the free space and the payload of a store from {@link #openForCheck}. */
    public void check(Consumer<String> problems, ScrubVisitor payload) throws IOException {
        MetadataAudit.run(metadata, state.volumes().trees(), problems);
        new Scrub(metadata, slots, state.volumes(), reader, payload).run();
    }

    @Override
    public SortedMap<String, String> withPrefix(String prefix) throws IOException {
        return recordsIn(metadata, prefix);
    }

    static SortedMap<String, String> recordsIn(Metadata metadata, String prefix) throws IOException {
        SortedMap<String, String> found = new TreeMap<>();
        metadata.scan(Keys.record(prefix), Keys.end(Keys.RECORD), (key, value) -> {
            boolean matches = Keys.recordName(key).startsWith(prefix);
            if (matches) {
                found.put(Keys.recordName(key), new String(value, UTF_8));
            }
            return matches;
        });
        return found;
    }

    @Override
    public void commit(List<Edit> edits) throws IOException {
        writer.writeRecords(batchOf(edits));
    }

    static MetadataBatch batchOf(List<Edit> edits) {
        MetadataBatch changes = new MetadataBatch();
        for (Edit edit : edits) {
            if (edit instanceof Put put) {
                changes.put(Keys.record(put.key()), put.value().getBytes(UTF_8));
            } else if (edit instanceof Remove remove) {
                changes.delete(Keys.record(remove.key()));
            }
        }
        return changes;
    }

    @Override
    public Condition condition() {
        return new Condition(
                health.failure(),
                writer.busy(),
                writer.syncer().isOutOfSpace() || health.hasJustLackedSpace(),
                damage.isKnown());
    }

    @Override
    public Counters counters() throws IOException {
        return new Counters(damage.failures(), syncLatencies(), writer.stalls(), metadata.stalls());
    }

    @Override
    public String dataPath() {
        return slots.path().description();
    }

    /** After {@link #close}: whether the store's final sync succeeded. */
    public boolean isSynced() {
        return health.isOk() && !writer.syncer().isOutOfSpace();
    }

    /** Serves the requests that were already submitted, then closes the store. Later requests fail. */
    @Override
    public void close() throws IOException {
        if (closed.getAndSet(true)) {
            return;
        }
        try {
            writer.stop();
            scheduler.finishJobs();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("interrupted while closing the store");
        }
        flushMetadata();
        Closeables.closeAll(resources);
    }

    /** Leaves nothing in RocksDB's write-ahead log, so that a stopped store does not depend on that file. */
    private void flushMetadata() {
        try {
            if (isSynced()) {
                metadata.flush();
            }
        } catch (IOException e) {
            LOG.warn("The next start replays the metadata's log: {}", e.getMessage());
        }
    }

    /** Passes the requests of this store's volumes to the read path and the write path. */
    private final class Requests implements StoredVolume.Backend {
        private final Consumer<VolumeIo> blockingRead = this::readOnPool;

        @Override
        public boolean isHealthy() {
            return health.isOk();
        }

        @Override
        public boolean tryRead(StoredVolume volume, VolumeIo read) {
            return !closed.get() && reader.tryRead(volume, read.offset(), read.length(), read.data());
        }

        @Override
        public void submit(VolumeIo io) {
            if (io.op() == VolumeIo.Op.READ && !closed.get()) {
                QueuedRead.start(io, sources, blockingRead);
            } else if (io.op() == VolumeIo.Op.READ || io.op() == VolumeIo.Op.FIND_EXTENT) {
                readOnPool(io);
            } else {
                writer.submit(io);
            }
        }

        private void readOnPool(VolumeIo io) {
            try {
                scheduler.read(() -> Completions.complete(io, read((StoredVolume) io.volume(), io)));
            } catch (RejectedExecutionException | OutOfMemoryError closingOrOutOfThreads) {
                io.complete(VolumeIo.Status.UNAVAILABLE);
            }
        }

        @Override
        public void await(CompletableFuture<?> done) {
            scheduler.await(done);
        }

        private VolumeIo.Status read(StoredVolume volume, VolumeIo io) {
            try {
                return io.op() == VolumeIo.Op.READ
                        ? reader.read(volume, io.offset(), io.length(), io.data())
                        : findExtent(volume, io);
            } catch (RuntimeException | Error e) {
                LOG.error("A read has failed", e);
                return VolumeIo.Status.UNAVAILABLE;
            }
        }

        private VolumeIo.Status findExtent(StoredVolume volume, VolumeIo io) {
            try {
                io.setExtent(ExtentFinder.find(state.map(), volume, io));
                return VolumeIo.Status.OK;
            } catch (IOException e) {
                return reader.damaged(volume, e);
            }
        }
    }
}
