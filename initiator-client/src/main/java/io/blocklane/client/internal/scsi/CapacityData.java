package io.blocklane.client.internal.scsi;

import io.blocklane.client.internal.session.CommandData;
import io.blocklane.client.internal.session.Geometry;
import io.blocklane.client.internal.session.Outcome;
import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.scsi.Capacity;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Inquiry.BlockLimits;
import io.blocklane.internal.proto.scsi.Opcode;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Parses a disk's size and limits from READ CAPACITY (16) data and the Block Limits VPD page (SBC-3). */
final class CapacityData {
    /** The transfer limit that is assumed for a target that reports none. */
    private static final int DEFAULT_MAX_TRANSFER = 512 * 1024;

    private static final int MAX_TRANSFER = 1 << 20;

    private static final long MAX_DISCARD = 1 << 30;

    private static final int MAX_BLOCK_SIZE = 64 * 1024;

    private CapacityData() {}

    /** Parses READ CAPACITY (16) data and the Block Limits page. The page is all zeros if the target has none. */
    static Geometry parse(ByteBuffer capacity, ByteBuffer limits) throws MalformedException {
        long blockSize = Capacity.Sixteen.BLOCK_SIZE.get(capacity);
        long lastLba = Capacity.Sixteen.LAST_LBA.get(capacity);
        if (Long.bitCount(blockSize) != 1
                || blockSize > MAX_BLOCK_SIZE
                || lastLba < 0
                || lastLba >= Long.MAX_VALUE / blockSize) {
            throw new MalformedException("the target reports an impossible capacity");
        }
        long transfer = BlockLimits.MAX_TRANSFER.get(limits) * blockSize;
        long discard = BlockLimits.MAX_UNMAP_BLOCKS.get(limits) * blockSize;
        transfer = transfer == 0 ? DEFAULT_MAX_TRANSFER : Math.min(transfer, MAX_TRANSFER);
        discard = discard == 0 ? MAX_DISCARD : Math.min(discard, MAX_DISCARD);
        return new Geometry(
                (lastLba + 1) * blockSize,
                (int) blockSize,
                (int) (transfer - transfer % blockSize),
                discard - discard % blockSize,
                (int) Math.min(
                        BlockLimits.MAX_COMPARE_AND_WRITE.get(limits) * blockSize, CommandData.MAX_COPIED_BYTES / 2),
                Capacity.Sixteen.THIN.isSet(capacity) && Capacity.Sixteen.READS_ZEROS.isSet(capacity));
    }

    static Cdb query() {
        return Cdb.of(Opcode.SERVICE_ACTION_IN_16)
                .with(Cdb.SERVICE_ACTION, Opcode.READ_CAPACITY_16)
                .withCount(Capacity.Sixteen.SIZE);
    }

    /** Returns the size in READ CAPACITY (16) data, or null if the size is impossible. */
    static Outcome.@Nullable Size sizeIn(ByteBuffer capacity, int blockSize) {
        long lastLba = Capacity.Sixteen.LAST_LBA.get(capacity);
        return lastLba < 0 || lastLba >= Long.MAX_VALUE / blockSize
                ? null
                : new Outcome.Size((lastLba + 1) * blockSize);
    }
}
