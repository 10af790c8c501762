package io.blocklane.internal.server.nvme.command;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.proto.nvme.Io;
import io.blocklane.internal.proto.nvme.Status;
import io.blocklane.internal.server.nvme.controller.CommandFailure;
import io.blocklane.internal.server.nvme.controller.CommandStep;
import io.blocklane.internal.server.nvme.controller.NvmeTask;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;

/** Read, Write, Compare, Compare and Write, Flush, Write Zeroes and Dataset Management. */
final class BlockCommands {
    private record Range(long offset, long length) {}

    private BlockCommands() {}

    static void read(NvmeTask task) throws CommandFailure {
        task.submit(
                task.path().exported(),
                VolumeIo.Op.READ,
                offset(task),
                transferredBytes(task),
                false,
                CommandStep.DONE);
    }

    static void write(NvmeTask task) throws CommandFailure {
        task.submit(
                task.path().exported(),
                VolumeIo.Op.WRITE,
                offset(task),
                transferredBytes(task),
                isDurable(task),
                CommandStep.DONE);
    }

    static void compare(NvmeTask task) throws CommandFailure {
        task.submitScratch(VolumeIo.Op.READ, offset(task), transferredBytes(task), false, BlockCommands::requireMatch);
    }

    private static void requireMatch(NvmeTask task) throws CommandFailure {
        int length = task.transferLength();
        if (!task.scratch().slice(0, length).equals(task.data().slice(0, length))) {
            throw new CommandFailure(Status.COMPARE_FAILURE);
        }
    }

    /** Carries out a fused Compare and Write. Identify reports its limit of one block. */
    static void compareAndWrite(NvmeTask compare) throws CommandFailure {
        NvmeTask write = requireNonNull(compare.partner());
        if (write.nsid() != compare.nsid()
                || Io.LBA.get(write.command()) != Io.LBA.get(compare.command())
                || Io.BLOCKS.get(write.command()) != Io.BLOCKS.get(compare.command())) {
            throw new CommandFailure(Status.INVALID_FIELD);
        }
        if (Io.BLOCKS.isSet(compare.command())) {
            throw new CommandFailure(Status.ATOMIC_WRITE_UNIT_EXCEEDED);
        }
        int length = transferredBytes(compare);
        write.transferExactly(length);
        compare.scratch().put(0, compare.data(), 0, length);
        compare.scratch().put(length, write.data(), 0, length);
        compare.submitScratch(
                VolumeIo.Op.COMPARE_AND_WRITE, offset(compare), length, isDurable(write), CommandStep.DONE);
    }

    static void flush(NvmeTask task) throws CommandFailure {
        Volume volume = task.path().volume();
        if (volume.spec().writeBack()) {
            task.submit(task.path().exported(), VolumeIo.Op.FLUSH, 0, 0, true, CommandStep.DONE);
        } else if (!volume.isReady()) {
            // Every acknowledged write is already durable, so the command only reports whether the volume is ready.
            throw new CommandFailure(
                    volume.replication() == null ? Status.NAMESPACE_UNAVAILABLE : Status.ANA_INACCESSIBLE);
        }
    }

    /** Zeros take no space, whether or not the host asks for them to be deallocated. */
    static void writeZeroes(NvmeTask task) throws CommandFailure {
        task.submit(
                task.path().exported(),
                VolumeIo.Op.DISCARD,
                offset(task),
                bytes(task),
                isDurable(task),
                CommandStep.DONE);
    }

    /** Only deallocation does anything. All ranges are checked before the first is discarded. */
    static void manageDataset(NvmeTask task) throws CommandFailure {
        int count = Io.Dataset.RANGES.getInt(task.command()) + 1;
        ByteBuffer list = task.parameters((long) count * Io.Dataset.RANGE_SIZE);
        if (!Io.Dataset.DEALLOCATE.isSet(task.command())) {
            return;
        }
        Deque<Range> ranges = new ArrayDeque<>();
        for (int i = 0; i < count; i++) {
            ByteBuffer range = list.slice(i * Io.Dataset.RANGE_SIZE, Io.Dataset.RANGE_SIZE);
            long blocks = Io.Dataset.RANGE_BLOCKS.get(range);
            if (blocks > 0) {
                ranges.add(new Range(
                        checkedOffset(task, Io.Dataset.RANGE_LBA.get(range), blocks), blocks * blockSize(task)));
            }
        }
        discardEach(task, ranges);
    }

    private static void discardEach(NvmeTask task, Deque<Range> ranges) throws CommandFailure {
        if (ranges.isEmpty()) {
            return;
        }
        if (!task.controller().takesWrites()) {
            // The command starts again, with all its checks.
            task.awaitKeepAlive(IoCommands::run);
            return;
        }
        Range range = ranges.remove();
        int length = (int) Math.min(range.length(), Volume.MAX_DISCARD);
        if (length < range.length()) {
            ranges.push(new Range(range.offset() + length, range.length() - length));
        }
        task.submit(
                task.path().exported(),
                VolumeIo.Op.DISCARD,
                range.offset(),
                length,
                task.controller().properties().isWriteCacheOff(),
                same -> discardEach(task, ranges));
    }

    private static boolean isDurable(NvmeTask task) {
        return Io.FUA.isSet(task.command()) || task.controller().properties().isWriteCacheOff();
    }

    private static int blockSize(NvmeTask task) {
        return task.path().volume().spec().blockSize();
    }

    /** The size of the command's range, which is at most 256 MiB. */
    private static int bytes(NvmeTask task) {
        return (Io.BLOCKS.getInt(task.command()) + 1) * blockSize(task);
    }

    private static int transferredBytes(NvmeTask task) throws CommandFailure {
        int bytes = bytes(task);
        task.transferExactly(bytes);
        return bytes;
    }

    private static long offset(NvmeTask task) throws CommandFailure {
        return checkedOffset(task, Io.LBA.get(task.command()), Io.BLOCKS.get(task.command()) + 1);
    }

    private static long checkedOffset(NvmeTask task, long lba, long blocks) throws CommandFailure {
        VolumeSpec spec = task.path().volume().spec();
        if (lba < 0 || lba > spec.size() / spec.blockSize() - blocks) {
            throw new CommandFailure(Status.LBA_OUT_OF_RANGE);
        }
        return lba * spec.blockSize();
    }
}
