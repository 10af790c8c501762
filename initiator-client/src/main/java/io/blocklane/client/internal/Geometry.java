package io.blocklane.client.internal;

import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.scsi.Capacity;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Inquiry.BlockLimits;
import io.blocklane.internal.proto.scsi.Opcode;
import java.nio.ByteBuffer;

/** A disk's size, and the most that one command may do to it, all in bytes. */
public record Geometry(long size, int blockSize, int maxTransfer, long maxDiscard, int maxCompare) {
    /** What targets take that state no limit. */
    private static final int DEFAULT_MAX_TRANSFER = 512 * 1024;

    private static final int MAX_TRANSFER = 1 << 20;
    private static final long MAX_DISCARD = 1 << 30;
    private static final int MAX_BLOCK_SIZE = 64 * 1024;

    /** From the replies to READ CAPACITY (16) and to INQUIRY for the block limits, which may be all zeros. */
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
                        BlockLimits.MAX_COMPARE_AND_WRITE.get(limits) * blockSize, Multipath.FRAGMENT_BYTES / 2));
    }

    static Command capacityQuery() {
        return Command.in(
                Cdb.of(Opcode.SERVICE_ACTION_IN_16)
                        .with(Cdb.SERVICE_ACTION, Opcode.READ_CAPACITY_16)
                        .withCount(Capacity.Sixteen.SIZE),
                Capacity.Sixteen.SIZE);
    }

    /** The size in a later reply to {@link #capacityQuery}. An impossible one changes nothing. */
    long sizeIn(ByteBuffer capacity) {
        long lastLba = Capacity.Sixteen.LAST_LBA.get(capacity);
        return lastLba < 0 || lastLba >= Long.MAX_VALUE / blockSize ? size : (lastLba + 1) * blockSize;
    }

    Geometry withSize(long next) {
        return new Geometry(next, blockSize, maxTransfer, maxDiscard, maxCompare);
    }

    void check(long offset, long length) {
        if (offset < 0 || length < 0 || offset > size - length) {
            throw new IllegalArgumentException(
                    length + " bytes at offset " + offset + " do not lie within the volume's " + size);
        }
        if (offset % blockSize != 0 || length % blockSize != 0) {
            throw new IllegalArgumentException("offset " + offset + " and length " + length
                    + " must be multiples of the block size, " + blockSize + "; Mount.channel() takes any");
        }
    }
}
