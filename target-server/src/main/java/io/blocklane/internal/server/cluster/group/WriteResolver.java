package io.blocklane.internal.server.cluster.group;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.cluster.replica.BlockBatch;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.cluster.resync.BlockRepair;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeIo.Op;
import io.blocklane.internal.server.volume.VolumeIo.Status;

/**
 * Turns a leader's requests into writes of whole blocks. Whatever depends on old content is resolved here, on the
 * leader: partial blocks, OR and COMPARE AND WRITE. For those, every earlier log entry must have been applied.
 */
final class WriteResolver {
    private static final int BLOCK = Volume.PHYSICAL_BLOCK;

    private final Replica replica;
    private final BlockRepair blockRepair;
    private final BlockBatch batch;
    private final BufferSlice merged = BufferSlice.allocate(BLOCK);

    WriteResolver(Replica replica, BlockRepair blockRepair, BlockBatch batch) {
        this.replica = replica;
        this.blockRepair = blockRepair;
        this.batch = batch;
    }

    /**
     * Adds a request to the batch, and returns the status that the request gets if the batch commits. Unless that
     * status is OK, nothing is added.
     */
    Status addToBatch(VolumeIo io) {
        Volume volume = replica.writable(io.volume().spec().id()).orElse(null);
        if (volume == null || io.offset() + io.length() > volume.spec().size()) {
            return Status.UNAVAILABLE;
        }
        int start = batch.length();
        Status status = resolve(volume, io);
        if (status != Status.OK) {
            batch.truncate(start);
        }
        return status;
    }

    private Status resolve(Volume volume, VolumeIo io) {
        long id = volume.spec().id();
        long size = volume.spec().size();
        for (int done = 0; done < io.length(); ) {
            long offset = io.offset() + done;
            int left = io.length() - done;
            int skip = (int) (offset % BLOCK);
            if (skip == 0 && !io.isReadModifyWriteOp()) {
                // The volume's last block may be short, and counts as whole if the request reaches its end.
                int whole = offset + left == size ? left : left - left % BLOCK;
                if (whole > 0) {
                    if (io.op() == Op.DISCARD) {
                        batch.addHole(id, offset, whole);
                    } else {
                        batch.addWrite(id, offset, io.data().buffer(), io.data().start() + done, whole);
                    }
                    done += whole;
                    continue;
                }
            }
            long block = offset - skip;
            int blockBytes = (int) Math.min(BLOCK, size - block);
            Status old = batch.copyBlock(id, block, blockBytes, merged)
                    ? Status.OK
                    : blockRepair.read(volume, block, blockBytes, merged);
            if (old != Status.OK) {
                return old;
            }
            int partial = Math.min(left, BLOCK - skip);
            if (!io.mergeInto(merged, skip, done, partial)) {
                return Status.MISCOMPARE;
            }
            batch.addWrite(id, block, merged.buffer(), 0, blockBytes);
            done += partial;
        }
        return Status.OK;
    }
}
