package io.blocklane.internal.server.copy;

import io.blocklane.internal.server.volume.Differences;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongFunction;

/**
 * Carries out {@link CopyJob}s in a target store. It clones the job's base into a <em>scratch</em> volume, writes the
 * differences there, and takes the snapshot from that. So the snapshot appears whole or not at all, and shares its
 * unchanged blocks with the base. One thread uses a copier.
 */
public final class SnapshotCopier {
    private static final int MAX_RANGES_PER_READ = 256;

    /** Applies a change to the target store. */
    public interface Changes {
        void apply(StoreChange change) throws IOException;
    }

    /** Hears how far a job has come, and may throw to end it. */
    public interface Cursor {
        /** @param offset where a later {@link #fill} could resume, once the scratch volume has been flushed */
        void reached(long offset) throws IOException;
    }

    private final Changes target;
    private final LongFunction<Optional<Volume>> volumes;
    private final CopyMeter meter;
    private final IoBatch writes = new IoBatch(Volume.MAX_TRANSFER);
    private final List<Differences.Range> gathered = new ArrayList<>();
    private int gatheredBytes;

    /** @param volumes finds a volume of the target store */
    public SnapshotCopier(Changes target, LongFunction<Optional<Volume>> volumes, CopyMeter meter) {
        this.target = target;
        this.volumes = volumes;
        this.meter = meter;
    }

    /** Runs all three steps of a job. */
    public void build(CopyJob job, long scratch) throws IOException {
        begin(job, scratch);
        fill(job, scratch, 0, offset -> {});
        finish(job, scratch);
    }

    public void begin(CopyJob job, long scratch) throws IOException {
        VolumeSpec spec =
                new VolumeSpec(scratch, job.snapshot().size(), job.snapshot().blockSize(), true);
        CopyJob.Base base = job.base();
        target.apply(
                base == null
                        ? new StoreChange.Create(spec)
                        : new StoreChange.Branch(spec.withSize(base.size()), base.id()));
        if (base != null && base.size() != spec.size()) {
            target.apply(new StoreChange.Resize(scratch, spec.size()));
        }
    }

    /** @param offset where to start the job's last search. Its other searches are always done in full */
    public void fill(CopyJob job, long scratch, long offset, Cursor cursor) throws IOException {
        Volume into = volumes.apply(scratch).orElseThrow(() -> new IOException("the copy was deleted meanwhile"));
        gathered.clear();
        gatheredBytes = 0;
        for (int i = 0; i < job.differences().size(); i++) {
            boolean resumable = job.isResumable(i);
            Differences.visitFrom(job.startOf(i, offset), job.differences().get(i), (at, length, hole) -> {
                int bytes = hole ? 0 : length;
                if (gathered.size() == MAX_RANGES_PER_READ || gatheredBytes + bytes > Volume.MAX_TRANSFER) {
                    transfer(job, into);
                    cursor.reached(resumable ? at : offset);
                }
                if (length > 0) {
                    gathered.add(new Differences.Range(at, length, hole));
                    gatheredBytes += bytes;
                }
            });
            transfer(job, into);
        }
    }

    public void finish(CopyJob job, long scratch) throws IOException {
        target.apply(new StoreChange.Snapshot(Map.of(job.snapshot().id(), scratch)));
        target.apply(new StoreChange.Delete(List.of(scratch), scratch));
    }

    private void transfer(CopyJob job, Volume into) throws IOException {
        if (gatheredBytes > 0) {
            ByteBuffer data = job.reader()
                    .read(gathered.stream().filter(range -> !range.hole()).toList());
            writes.memory().put(0, data, 0, gatheredBytes);
        }
        int at = 0;
        for (Differences.Range range : gathered) {
            writes.add(
                    into,
                    range.hole() ? VolumeIo.Op.DISCARD : VolumeIo.Op.WRITE,
                    range.offset(),
                    range.length(),
                    at,
                    false);
            at += range.hole() ? 0 : range.length();
        }
        writes.runOrThrow();
        gathered.clear();
        gatheredBytes = 0;
        meter.advance(at);
    }
}
