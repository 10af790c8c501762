package io.blocklane.internal.server.copy;

import io.blocklane.internal.server.volume.Differences;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Writes the differences of {@link CopyJob}s into volumes that have the content of the jobs' bases. One thread uses it. */
public final class DifferenceWriter {
    private static final int MAX_RANGES_PER_READ = 256;

    /** Hears how far a job has come, and may throw to end it. */
    public interface Cursor {
        /** @param offset where a later {@link #fill} could resume, once the volume has been flushed */
        void reached(long offset) throws IOException;
    }

    private final CopyMeter meter;
    private final IoBatch writes = new IoBatch(Volume.MAX_TRANSFER);
    private final List<Differences.Range> gathered = new ArrayList<>();
    private int gatheredBytes;

    public DifferenceWriter(CopyMeter meter) {
        this.meter = meter;
    }

    /** @param offset where to start the job's last search. Its other searches are always done in full */
    public void fill(CopyJob job, Volume into, long offset, Cursor cursor) throws IOException {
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
