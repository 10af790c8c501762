package io.blocklane.internal.server.export;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.volume.PoolSpace;
import io.blocklane.internal.server.volume.Records;
import io.blocklane.internal.server.volume.SpaceLimit;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.StoredVolumes;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeSpace;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.LongStream;

/** Volumes and records in memory. A request completes within its submission. */
public final class MemoryStore implements Records, StoredVolumes {
    private static final int BLOCK = Volume.PHYSICAL_BLOCK;

    private final SortedMap<String, String> records = new ConcurrentSkipListMap<>();
    private final Map<Long, MemoryVolume> volumes = new ConcurrentHashMap<>();

    /** Set it to answer every request with this, without serving it. */
    public VolumeIo.Status forcedStatus = VolumeIo.Status.OK;

    /** Set it to fail every change to the set of volumes, as a full disk does. */
    public boolean refusesChanges;

    private final class MemoryVolume implements Volume {
        private final VolumeSpec spec;
        private final Map<Long, BufferSlice> blocks = new HashMap<>();

        MemoryVolume(VolumeSpec spec) {
            this.spec = spec;
        }

        @Override
        public VolumeSpec spec() {
            return spec;
        }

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
            io.complete(forcedStatus == VolumeIo.Status.OK ? serve(io) : forcedStatus);
        }

        private VolumeIo.Status serve(VolumeIo io) {
            if (io.op() == VolumeIo.Op.FIND_EXTENT) {
                boolean hole = !blocks.containsKey(io.offset() / BLOCK);
                long end = LongStream.iterate(io.offset() / BLOCK, block -> block + 1)
                        .dropWhile(
                                block -> block * BLOCK < io.offset() + io.length() && blocks.containsKey(block) != hole)
                        .findFirst()
                        .orElseThrow();
                io.setExtent(new VolumeIo.Extent((int) Math.min(io.length(), end * BLOCK - io.offset()), hole));
                return VolumeIo.Status.OK;
            }
            for (int done = 0, count; done < io.length(); done += count) {
                long index = (io.offset() + done) / BLOCK;
                int skip = (int) ((io.offset() + done) % BLOCK);
                count = Math.min(io.length() - done, BLOCK - skip);
                BufferSlice block = Objects.requireNonNullElseGet(blocks.get(index), () -> BufferSlice.allocate(BLOCK));
                if (io.op() == VolumeIo.Op.READ) {
                    io.data().put(done, block, skip, count);
                } else if (io.mergeInto(block, skip, done, count)) {
                    blocks.compute(index, (unused, old) -> block.isZero(0, BLOCK) ? null : block);
                } else {
                    return VolumeIo.Status.MISCOMPARE;
                }
            }
            return VolumeIo.Status.OK;
        }
    }

    @Override
    public SortedMap<String, String> withPrefix(String prefix) {
        return new TreeMap<>(records.subMap(prefix, prefix + Character.MAX_VALUE));
    }

    @Override
    public void commit(List<Edit> edits) {
        Records.applyAll(edits, records);
    }

    @Override
    public void apply(StoreChange change) throws IOException {
        if (refusesChanges) {
            throw new IOException("planted");
        }
        VolumeSpec spec = ((StoreChange.Create) change).spec();
        volumes.put(spec.id(), new MemoryVolume(spec));
    }

    @Override
    public Optional<Volume> find(long id) {
        return Optional.ofNullable(volumes.get(id));
    }

    @Override
    public VolumeSpace space(long id, List<Long> snapshots) {
        return new VolumeSpace((long) volumes.get(id).blocks.size() * BLOCK, 0, 0, 0);
    }

    @Override
    public void limit(SpaceLimit limit) {}

    @Override
    public PoolSpace space() {
        return PoolSpace.of(0, 0, Runtime.getRuntime().maxMemory(), SpaceLimit.DEFAULT);
    }

    @Override
    public boolean isUnchangedSince(long id, long snapshot) {
        throw new UnsupportedOperationException();
    }

    @Override
    public void diff(long snapshot, OptionalLong base, DiffVisitor visitor) {
        throw new UnsupportedOperationException();
    }

    @Override
    public void scrub(ScrubVisitor visitor) {
        throw new UnsupportedOperationException();
    }
}
