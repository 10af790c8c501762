package io.blocklane.internal.server.copy;

import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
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

    /** Applies a change to the target store. */
    public interface Changes {
        void apply(StoreChange change) throws IOException;
    }

    private final Changes target;
    private final LongFunction<Optional<Volume>> volumes;
    private final DifferenceWriter writer;

    /** @param volumes finds a volume of the target store */
    public SnapshotCopier(Changes target, LongFunction<Optional<Volume>> volumes, CopyMeter meter) {
        this.target = target;
        this.volumes = volumes;
        writer = new DifferenceWriter(meter);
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

    /** See {@link DifferenceWriter#fill}. */
    public void fill(CopyJob job, long scratch, long offset, DifferenceWriter.Cursor cursor) throws IOException {
        Volume into = volumes.apply(scratch).orElseThrow(() -> new IOException("the copy was deleted meanwhile"));
        writer.fill(job, into, offset, cursor);
    }

    public void finish(CopyJob job, long scratch) throws IOException {
        target.apply(new StoreChange.Snapshot(Map.of(job.snapshot().id(), scratch)));
        target.apply(new StoreChange.Delete(List.of(scratch), scratch));
    }
}
