package io.blocklane.internal.server.pool.move;

import io.blocklane.internal.server.copy.CopyJob;
import io.blocklane.internal.server.copy.IoBatch;
import io.blocklane.internal.server.pool.change.Settler;
import io.blocklane.internal.server.pool.drive.OpenDrive;
import io.blocklane.internal.server.pool.io.CopyReconciler;
import io.blocklane.internal.server.pool.io.DamagedSourceException;
import io.blocklane.internal.server.pool.io.PooledVolume;
import io.blocklane.internal.server.pool.records.VolumeSet;
import io.blocklane.internal.server.volume.BlockingIo;
import io.blocklane.internal.server.volume.Differences;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;

/**
 * Decides what each snapshot of a round is built from. That is its parent in the source's snapshot tree, so that the
 * target ends up with the same sharing. The first snapshot that a volume has had since the target left off is built from
 * the target's own state of that volume instead, so that only what has changed is copied.
 */
final class RoundPlan {
    /**
     * One snapshot to build.
     *
     * @param ownVolume the target's volume that it is built from, or 0. The job's base is then a snapshot of that volume,
     *     which has yet to be taken
     */
    record Step(CopyJob job, long ownVolume) {
        /** What the scratch volume starts as. A partial copy can be resumed only from the same. */
        long baseId() {
            return ownVolume != 0 || job.base() == null ? ownVolume : job.base().id();
        }
    }

    private final CopyContext copy;
    private final VolumeSet.Round round;
    private final Map<Long, OptionalLong> parents;
    private final IoBatch reads = new IoBatch(Volume.MAX_TRANSFER);

    RoundPlan(CopyContext copy, VolumeSet.Round round) throws IOException {
        this.copy = copy;
        this.round = round;
        parents = copy.source().store().replicaAccess().parentsAmong(round.snapshots());
    }

    /** The snapshots that the target lacks, each after its parent. */
    List<Step> steps() throws IOException {
        Map<Long, Long> ownVolumes = ownVolumesBySnapshot();
        List<Step> steps = new ArrayList<>();
        for (long id : parents.keySet()) {
            if (!copy.target().has(id)) {
                Long own = ownVolumes.get(id);
                steps.add(own == null ? fromParent(id) : fromOwnVolume(id, own));
            }
        }
        return steps;
    }

    private Map<Long, Long> ownVolumesBySnapshot() throws IOException {
        Set<Long> usable = copy.baselineVolumes();
        Map<Long, Long> found = new HashMap<>();
        round.frozen().forEach((frozen, volume) -> {
            long oldestMissing = frozen;
            for (OptionalLong up = parentOf(frozen);
                    up.isPresent() && !copy.target().has(up.getAsLong());
                    up = parentOf(up.getAsLong())) {
                oldestMissing = up.getAsLong();
            }
            if (usable.contains(volume)) {
                found.putIfAbsent(oldestMissing, volume);
            }
        });
        return found;
    }

    private OptionalLong parentOf(long snapshot) {
        return parents.getOrDefault(snapshot, OptionalLong.empty());
    }

    private Step fromParent(long id) throws IOException {
        OptionalLong parent = parentOf(id);
        Volume snapshot = require(copy.source(), id);
        return new Step(
                new CopyJob(
                        snapshot.spec(),
                        parent.isEmpty()
                                ? null
                                : new CopyJob.Base(
                                        parent.getAsLong(),
                                        require(copy.source(), parent.getAsLong())
                                                .spec()
                                                .size()),
                        List.of(from -> copy.source()
                                .call(store -> store.replicaAccess().differences(id, parent, from))),
                        ranges -> read(snapshot, ranges)),
                0);
    }

    /** The target may have changes that the source never got, so those blocks are copied too. */
    private Step fromOwnVolume(long id, long volume) throws IOException {
        VolumeSet.Baseline baseline = copy.baseline();
        Volume snapshot = require(copy.source(), id);
        long size = snapshot.spec().size();
        long ownSequence = baseline.sequenceOf(copy.target().id());
        List<Differences.Search> searches = new ArrayList<>();
        if (Settler.hasChangedSince(copy.target(), ownSequence)) {
            searches.add(from -> asDataWithin(
                    size,
                    Settler.changesSince(copy.target(), volume, ownSequence).from(from)));
        }
        searches.add(Settler.changesSince(
                copy.source(), id, baseline.sequenceOf(copy.source().id())));
        CopyJob.Base base = new CopyJob.Base(
                VolumeSpec.newLocalId(), require(copy.target(), volume).spec().size());
        return new Step(new CopyJob(snapshot.spec(), base, searches, ranges -> read(snapshot, ranges)), volume);
    }

    private static Differences asDataWithin(long size, Differences part) {
        return new Differences(
                part.ranges().stream()
                        .filter(range -> range.offset() < size)
                        .map(range -> new Differences.Range(
                                range.offset(), (int) Math.min(range.length(), size - range.offset()), false))
                        .toList(),
                part.next());
    }

    static Volume require(OpenDrive drive, long id) throws IOException {
        return drive.find(id)
                .orElseThrow(() -> new IOException("the drive at " + drive.path() + " lacks volume or snapshot " + id));
    }

    private ByteBuffer read(Volume snapshot, List<Differences.Range> ranges) throws IOException {
        // A temporary snapshot is on the source alone, and shares its blocks with its volume.
        long origin = round.frozen()
                .getOrDefault(snapshot.spec().id(), snapshot.spec().id());
        for (boolean repaired = false; ; repaired = true) {
            int at = 0;
            for (Differences.Range range : ranges) {
                reads.add(snapshot, VolumeIo.Op.READ, range.offset(), range.length(), at, false);
                at += range.length();
            }
            boolean intact = true;
            for (VolumeIo io : reads.run()) {
                if (io.status() != VolumeIo.Status.DAMAGED) {
                    BlockingIo.requireSuccess(io);
                } else if (repaired) {
                    throw new DamagedSourceException(origin, io.offset());
                } else {
                    intact = false;
                    repair(origin, io);
                }
            }
            if (intact) {
                return reads.memory().slice(0, at);
            }
        }
    }

    private void repair(long origin, VolumeIo read) throws IOException {
        Optional<PooledVolume> volume = copy.state().router().find(origin);
        if (volume.isPresent()) {
            var unused = CopyReconciler.ofThisThread().reconcile(volume.get(), read.offset(), read.length());
        }
    }
}
