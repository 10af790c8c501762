package io.blocklane.internal.server.pool.io;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.copy.IoBatch;
import io.blocklane.internal.server.pool.drive.DriveVolume;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeIo.Op;
import io.blocklane.internal.server.volume.VolumeIo.Status;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads a range from all copies of a volume, and makes them equal there. This one procedure repairs a damaged block,
 * settles copies that a crash has left different, and brings a joining copy its last changes.
 *
 * <p>For each block, the first current copy that can read it is right. A copy that cannot be made equal is excluded,
 * so a block that has been read once never reads otherwise later. The caller holds the lock on the range. Calls block.
 */
public final class CopyReconciler {
    private static final Logger LOG = LoggerFactory.getLogger(CopyReconciler.class);
    private static final int BLOCK = Volume.PHYSICAL_BLOCK;
    private static final int CHUNK_BYTES = 256 * 1024;

    /** The batch's memory has one chunk for each copy, and then one for the content that is right. */
    private static final int RESULT = Route.Copies.MAX * CHUNK_BYTES;

    private static final ThreadLocal<CopyReconciler> OF_THREAD = ThreadLocal.withInitial(CopyReconciler::new);

    /** One copy's state in the current chunk. The numbers in the bit sets are those of blocks within the chunk. */
    private record Side(String drive, DriveVolume volume, int at, boolean isSource, BitSet damaged) {}

    private final IoBatch batch = new IoBatch(RESULT + CHUNK_BYTES);
    private final BufferSlice memory = batch.memory();
    private final Set<String> failed = new HashSet<>();
    private long start;
    private int bytes;
    private long rewrittenBytes;

    private CopyReconciler() {}

    public static CopyReconciler ofThisThread() {
        return OF_THREAD.get();
    }

    /** Reconciles the range, and reads it. */
    Status read(PooledVolume volume, long offset, int length, BufferSlice into) throws IOException {
        return run(volume, offset, length, drive -> true, into);
    }

    /** Gives all copies the content that the range has on these drives. */
    Status spread(PooledVolume volume, long offset, int length, Set<String> sources) throws IOException {
        return run(volume, offset, length, sources::contains, null);
    }

    /** Reconciles the blocks that a request builds on, and makes the comparison of a compare-and-write. */
    Status checkOldContent(PooledVolume volume, VolumeIo io) throws IOException {
        Status status = run(volume, io.offset(), io.length(), drive -> true, null);
        if (status != Status.OK || io.op() != Op.COMPARE_AND_WRITE) {
            return status;
        }
        // Such a request lies within one block, so the last chunk is its only one.
        return io.mergeInto(memory, RESULT + (int) (io.offset() - start), 0, io.length())
                ? Status.OK
                : Status.MISCOMPARE;
    }

    /** Locks and reconciles the range, and returns how many bytes had to be written. */
    public int reconcile(PooledVolume volume, long offset, int length) throws IOException {
        try (VolumeLock lock = volume.lock(offset, length)) {
            lock.held().join();
            rewrittenBytes = 0;
            Status status = run(volume, offset, length, drive -> true, null);
            if (status == Status.UNAVAILABLE && !(volume.route() instanceof Route.Gone)) {
                throw new IOException("the volume has gone offline");
            }
            // A block that no current copy can read is an error on each of them, and so is settled too.
            if (status == Status.DAMAGED
                    && volume.route() instanceof Route.Copies route
                    && route.copies().size() > route.current()) {
                throw new DamagedSourceException(route.spec().id(), offset);
            }
            return (int) rewrittenBytes;
        }
    }

    private Status run(
            PooledVolume volume, long offset, int length, Predicate<String> sources, @Nullable BufferSlice into)
            throws IOException {
        Status result = Status.OK;
        long end = offset + length;
        for (start = offset - offset % BLOCK; start < end; start += CHUNK_BYTES) {
            if (!(volume.route() instanceof Route.Copies route)
                    || (into != null && end > route.spec().size())) {
                return Status.UNAVAILABLE;
            }
            bytes = (int) (Math.min(
                            Math.min(start + CHUNK_BYTES, (end + BLOCK - 1) / BLOCK * BLOCK),
                            route.spec().size())
                    - start);
            Status status = bytes > 0 ? reconcileChunk(route, sources) : Status.OK;
            if (status == Status.UNAVAILABLE) {
                return status;
            }
            result = status == Status.OK ? result : status;
            long from = Math.max(offset, start);
            if (into != null) {
                into.put((int) (from - offset), memory, RESULT + (int) (from - start), (int)
                        (Math.min(end, start + bytes) - from));
            }
            if (start + CHUNK_BYTES >= end) {
                break;
            }
        }
        return result;
    }

    private Status reconcileChunk(Route.Copies route, Predicate<String> sources) throws IOException {
        failed.clear();
        List<Side> sides = readAll(route, sources);
        if (sides.stream().noneMatch(Side::isSource)) {
            return Status.UNAVAILABLE;
        }
        BitSet known = new BitSet();
        for (int block = 0; block * BLOCK < bytes; block++) {
            for (Side side : sides) {
                if (side.isSource() && !side.damaged().get(block) && !known.get(block)) {
                    memory.put(RESULT + block * BLOCK, memory, side.at() + block * BLOCK, lengthOf(block));
                    known.set(block);
                }
            }
        }
        for (Side side : sides) {
            repairInPlace(side, known);
            if (!route.snapshot()) {
                rewrite(route, side, known);
            }
        }
        // A snapshot is the same on all copies, so one that cannot be read now does no harm.
        if (!failed.isEmpty() && !route.snapshot() && !route.mirrors().exclude(route.set(), Set.copyOf(failed))) {
            return Status.UNAVAILABLE;
        }
        return known.cardinality() * BLOCK >= bytes ? Status.OK : Status.DAMAGED;
    }

    private int lengthOf(int block) {
        return Math.min(BLOCK, bytes - block * BLOCK);
    }

    /** Returns the copies that have answered. */
    private List<Side> readAll(Route.Copies route, Predicate<String> sources) {
        List<Side> sides = new ArrayList<>();
        for (int i = 0; i < route.copies().size(); i++) {
            Route.Copy copy = route.copies().get(i);
            DriveVolume volume = copy.volume();
            if (volume == null || !volume.isReady() || volume.spec().size() < start + bytes) {
                failed.add(copy.drive());
            } else {
                sides.add(new Side(
                        copy.drive(),
                        volume,
                        i * CHUNK_BYTES,
                        i < route.current() && sources.test(copy.drive()),
                        new BitSet()));
                batch.add(volume, Op.READ, start, bytes, i * CHUNK_BYTES, false);
            }
        }
        List<Status> statuses = statusesOfBatch();
        for (int i = 0; i < sides.size(); i++) {
            if (statuses.get(i) == Status.DAMAGED) {
                readBlockByBlock(sides.get(i));
            } else if (statuses.get(i) != Status.OK) {
                failed.add(sides.get(i).drive());
            }
        }
        sides.removeIf(side -> failed.contains(side.drive()));
        return sides;
    }

    private List<Status> statusesOfBatch() {
        return batch.run().stream().map(VolumeIo::status).toList();
    }

    private void readBlockByBlock(Side side) {
        for (int block = 0; block * BLOCK < bytes; block++) {
            batch.add(
                    side.volume(),
                    Op.READ,
                    start + (long) block * BLOCK,
                    lengthOf(block),
                    side.at() + block * BLOCK,
                    false);
        }
        List<Status> statuses = statusesOfBatch();
        for (int block = 0; block < statuses.size(); block++) {
            side.damaged().set(block, statuses.get(block) == Status.DAMAGED);
        }
        if (statuses.contains(Status.UNAVAILABLE)) {
            failed.add(side.drive());
        }
    }

    /** Repairs the damaged blocks whose checksums the right content matches, for all that share them. */
    private void repairInPlace(Side side, BitSet known) {
        Map<Long, byte[]> contents = new TreeMap<>();
        side.damaged().stream().filter(known::get).forEach(block -> {
            byte[] content = new byte[lengthOf(block)];
            memory.buffer().get(RESULT + block * BLOCK, content);
            contents.put(start + (long) block * BLOCK, content);
        });
        for (long offset : BlockRepairs.inPlace(side.volume(), contents)) {
            int block = (int) ((offset - start) / BLOCK);
            side.damaged().clear(block);
            memory.put(side.at() + block * BLOCK, memory, RESULT + block * BLOCK, lengthOf(block));
        }
    }

    /**
     * Writes the blocks that differ or are still damaged. On a current copy they are on disk before anyone reads them.
     * A joining copy is flushed before it becomes current.
     */
    private void rewrite(Route.Copies route, Side side, BitSet known) {
        BitSet wrong = new BitSet();
        known.stream()
                .filter(block -> side.damaged().get(block)
                        || !memory.slice(side.at() + block * BLOCK, lengthOf(block))
                                .equals(memory.slice(RESULT + block * BLOCK, lengthOf(block))))
                .forEach(wrong::set);
        boolean isCurrent = side.at() < route.current() * CHUNK_BYTES;
        for (int first = wrong.nextSetBit(0), end; first >= 0; first = wrong.nextSetBit(end)) {
            end = wrong.nextClearBit(first);
            int length = Math.min(bytes, end * BLOCK) - first * BLOCK;
            batch.add(side.volume(), Op.WRITE, start + (long) first * BLOCK, length, RESULT + first * BLOCK, isCurrent);
            rewrittenBytes += length;
        }
        if (statusesOfBatch().stream().anyMatch(status -> status != Status.OK)) {
            LOG.debug(
                    "The copy at {} cannot be made equal to the other",
                    side.volume().drive().path());
            failed.add(side.drive());
        }
    }
}
