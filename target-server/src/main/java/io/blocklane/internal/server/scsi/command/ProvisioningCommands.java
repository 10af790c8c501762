package io.blocklane.internal.server.scsi.command;

import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.LbaStatus;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.proto.scsi.Unmap;
import io.blocklane.internal.proto.scsi.WriteSame;
import io.blocklane.internal.server.scsi.core.CheckCondition;
import io.blocklane.internal.server.scsi.core.CommandStep;
import io.blocklane.internal.server.scsi.core.ScsiTask;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeIo.Op;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Queue;

/** UNMAP, WRITE SAME and GET LBA STATUS. */
final class ProvisioningCommands {
    static final int MAX_UNMAP_DESCRIPTORS = 256;
    static final int MAX_UNMAP_BYTES = 512 << 20;

    /**
     * A pattern other than zeros is really written, so the limit lets the command finish within an initiator's timeout.
     * It is a whole number of physical blocks.
     */
    static final int MAX_WRITE_SAME_BLOCKS = 0xFFF8;

    private static final int MAX_STATUS_DESCRIPTORS = 32;

    private record Range(long offset, int length) {}

    private ProvisioningCommands() {}

    static void unmap(ScsiTask task) throws CheckCondition {
        CheckCondition.requireZero(task.cdb(), Unmap.ANCHOR);
        ByteBuffer list = task.parameters(task.cdb().count());
        if (list.limit() == 0) {
            return;
        }
        if (list.limit() < Unmap.HEADER_SIZE) {
            throw new CheckCondition(Sense.PARAMETER_LIST_LENGTH_ERROR);
        }
        int descriptors = Math.min(Unmap.DESCRIPTORS_LENGTH.getInt(list), list.limit() - Unmap.HEADER_SIZE)
                / Unmap.DESCRIPTOR_SIZE;
        Queue<Range> ranges = new ArrayDeque<>();
        long total = 0;
        for (int i = 0; i < descriptors; i++) {
            ByteBuffer descriptor = list.slice(Unmap.HEADER_SIZE + i * Unmap.DESCRIPTOR_SIZE, Unmap.DESCRIPTOR_SIZE);
            long lba = Unmap.LBA.get(descriptor);
            long blocks = Unmap.BLOCKS.get(descriptor);
            BlockCommands.checkRange(task, lba, blocks);
            total += blocks * task.blockSize();
            if (descriptors > MAX_UNMAP_DESCRIPTORS || total > MAX_UNMAP_BYTES) {
                throw new CheckCondition(Sense.INVALID_FIELD_IN_PARAMETER_LIST);
            }
            ranges.add(new Range(lba * task.blockSize(), (int) blocks * task.blockSize()));
        }
        discardEach(task, ranges);
    }

    private static void discardEach(ScsiTask task, Queue<Range> ranges) throws CheckCondition {
        Range range = ranges.poll();
        if (range != null) {
            task.submit(Op.DISCARD, range.offset(), range.length(), false, next -> discardEach(next, ranges));
        }
    }

    static void writeSame(ScsiTask task) throws CheckCondition {
        Cdb cdb = task.cdb();
        CheckCondition.requireZero(cdb, Cdb.PROTECT);
        CheckCondition.requireZero(cdb, WriteSame.ANCHOR);
        CheckCondition.requireZero(cdb, WriteSame.OBSOLETE_BLOCK_DATA);
        BlockCommands.checkRange(task, cdb.lba(), cdb.count());
        // A count of 0 would mean the rest of the volume. The Block Limits page says that this is refused (WSNZ).
        if (cdb.count() == 0 || cdb.count() > MAX_WRITE_SAME_BLOCKS) {
            throw CheckCondition.invalid(cdb.form().count());
        }
        long bytes = cdb.count() * task.blockSize();
        int patternBytes =
                cdb.opcode() == Opcode.WRITE_SAME_16 && cdb.isSet(WriteSame.NO_DATA_OUT) ? 0 : task.blockSize();
        task.transferExactly(patternBytes);
        // Zeros take no space whether or not the UNMAP bit is set. Any other pattern has to read back, so the UNMAP bit
        // is ignored for it.
        if (task.data().isZero(0, patternBytes)) {
            task.submit(Op.DISCARD, BlockCommands.offset(task), (int) bytes, false, CommandStep.DONE);
        } else {
            for (int at = 0; at < Math.min(bytes, ScsiTask.SCRATCH_BYTES); at += patternBytes) {
                task.scratch().put(at, task.data(), 0, patternBytes);
            }
            fill(task, BlockCommands.offset(task), BlockCommands.offset(task) + bytes);
        }
    }

    private static void fill(ScsiTask task, long offset, long end) throws CheckCondition {
        if (offset < end) {
            int length = (int) Math.min(end - offset, ScsiTask.SCRATCH_BYTES);
            task.submitScratch(task.path().unit(), Op.WRITE, offset, length, next -> fill(next, offset + length, end));
        }
    }

    static void getLbaStatus(ScsiTask task) throws CheckCondition {
        BlockCommands.checkRange(task, task.cdb().lba(), 1);
        long wanted = (task.cdb().count() - LbaStatus.HEADER_SIZE) / LbaStatus.DESCRIPTOR_SIZE;
        int descriptors = (int) Math.max(1, Math.min(wanted, MAX_STATUS_DESCRIPTORS));
        long offset = BlockCommands.offset(task);
        describeFrom(
                task,
                offset,
                Math.min(task.volume().spec().size(), offset + Volume.MAX_DISCARD),
                ByteBuffer.allocate(LbaStatus.HEADER_SIZE + descriptors * LbaStatus.DESCRIPTOR_SIZE)
                        .position(LbaStatus.HEADER_SIZE));
    }

    private static void describeFrom(ScsiTask task, long offset, long end, ByteBuffer reply) throws CheckCondition {
        if (offset == end || !reply.hasRemaining()) {
            LbaStatus.DATA_LENGTH.putLengthOfRest(reply.flip());
            task.reply(reply, task.cdb().count());
            return;
        }
        task.submit(Op.FIND_EXTENT, offset, (int) (end - offset), false, found -> {
            VolumeIo.Extent extent = found.foundExtent();
            ByteBuffer descriptor = ByteBuffer.allocate(LbaStatus.DESCRIPTOR_SIZE);
            LbaStatus.LBA.put(descriptor, offset / found.blockSize());
            LbaStatus.BLOCKS.put(descriptor, extent.length() / found.blockSize());
            LbaStatus.STATUS.put(descriptor, extent.hole() ? LbaStatus.IS_DEALLOCATED : LbaStatus.IS_MAPPED);
            describeFrom(found, offset + extent.length(), end, reply.put(descriptor));
        });
    }
}
