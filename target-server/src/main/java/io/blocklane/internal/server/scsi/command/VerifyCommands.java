package io.blocklane.internal.server.scsi.command;

import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Verify;
import io.blocklane.internal.server.scsi.core.CheckCondition;
import io.blocklane.internal.server.scsi.core.CommandStep;
import io.blocklane.internal.server.scsi.core.ScsiTask;
import io.blocklane.internal.server.volume.VolumeIo.Op;

/** The commands that read in order to check: VERIFY, WRITE AND VERIFY, COMPARE AND WRITE, and PRE-FETCH. */
final class VerifyCommands {
    /**
     * One logical block never spans two physical blocks, so writing it is atomic for readers and across a power loss.
     */
    static final int MAX_COMPARE_AND_WRITE_BLOCKS = 1;

    private VerifyCommands() {}

    static void verify(ScsiTask task) throws CheckCondition {
        int bytes = BlockCommands.checkedTransferBytes(task);
        switch (task.cdb().getInt(Verify.BYTE_CHECK)) {
            case Verify.MEDIUM_ONLY -> scan(task, 0, false);
            case Verify.COMPARE -> {
                int sent = BlockCommands.wholeBlocksOut(task, bytes);
                readBack(task, sent, read -> {
                    compare(read, sent, sent);
                    read.forNextPiece(VerifyCommands::verify);
                });
            }
            case Verify.COMPARE_WITH_PATTERN -> {
                task.transferExactly(bytes == 0 ? 0 : task.blockSize());
                scan(task, 0, true);
            }
            default -> throw CheckCondition.invalid(Verify.BYTE_CHECK);
        }
    }

    /** Reads the command's range from {@code done} on, as much at a time as the scratch memory holds. */
    private static void scan(ScsiTask task, int done, boolean againstPattern) throws CheckCondition {
        int left = BlockCommands.checkedTransferBytes(task) - done;
        int bytes = Math.min(left, ScsiTask.SCRATCH_BYTES);
        task.submitScratch(task.path().unit(), Op.READ, BlockCommands.offset(task) + done, bytes, read -> {
            if (againstPattern) {
                compare(read, bytes, read.blockSize());
            }
            if (bytes < left) {
                scan(read, done + bytes, againstPattern);
            }
        });
    }

    static void writeAndVerify(ScsiTask task) throws CheckCondition {
        int check = task.cdb().getInt(Verify.BYTE_CHECK);
        if (check > Verify.COMPARE) {
            throw CheckCondition.invalid(Verify.BYTE_CHECK);
        }
        int sent = BlockCommands.wholeBlocksOut(task, BlockCommands.checkedTransferBytes(task));
        task.submit(
                Op.WRITE,
                BlockCommands.offset(task),
                sent,
                true,
                written -> readBack(written, sent, read -> {
                    if (check == Verify.COMPARE) {
                        compare(read, sent, sent);
                    }
                    read.forNextPiece(VerifyCommands::writeAndVerify);
                }));
    }

    /**
     * Reads into the scratch memory. That verifies the medium, because the store checks every block that it reads
     * against its checksum.
     */
    private static void readBack(ScsiTask task, int bytes, CommandStep then) throws CheckCondition {
        task.submitScratch(task.path().unit(), Op.READ, BlockCommands.offset(task), bytes, then);
    }

    private static void compare(ScsiTask task, int bytes, int patternBytes) throws CheckCondition {
        for (int at = 0; at < bytes; at += patternBytes) {
            int difference =
                    task.scratch().slice(at, patternBytes).mismatch(task.data().slice(0, patternBytes));
            if (difference >= 0) {
                throw CheckCondition.miscompare(task.pieceStart() + difference);
            }
        }
    }

    static void compareAndWrite(ScsiTask task) throws CheckCondition {
        CheckCondition.requireZero(task.cdb(), Cdb.PROTECT);
        int blocks = task.cdb().getInt(Verify.COMPARED_BLOCKS);
        if (blocks > MAX_COMPARE_AND_WRITE_BLOCKS) {
            throw CheckCondition.invalid(Verify.COMPARED_BLOCKS);
        }
        BlockCommands.checkRange(task, task.cdb().lba(), blocks);
        int bytes = blocks * task.blockSize();
        task.transferExactly(2 * bytes);
        task.submit(
                Op.COMPARE_AND_WRITE,
                BlockCommands.offset(task),
                bytes,
                task.cdb().isSet(Cdb.FUA),
                CommandStep.DONE);
    }

    /**
     * Reads at most one transfer's worth of the range into the page cache. The status is GOOD, which unlike CONDITION
     * MET does not promise that the whole range is cached.
     */
    static void prefetch(ScsiTask task) throws CheckCondition {
        BlockCommands.checkRange(task, task.cdb().lba(), Math.max(1, task.cdb().count()));
        long blocks = task.cdb().count() == 0
                ? task.path().unit().blocks() - task.cdb().lba()
                : task.cdb().count();
        readBack(task, (int) Math.min(blocks * task.blockSize(), ScsiTask.SCRATCH_BYTES), CommandStep.DONE);
    }
}
