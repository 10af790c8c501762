package io.blocklane.internal.server.scsi.command;

import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.server.scsi.core.CheckCondition;
import io.blocklane.internal.server.scsi.core.CommandStep;
import io.blocklane.internal.server.scsi.core.ScsiTask;
import io.blocklane.internal.server.volume.VolumeIo.Op;

/** READ, WRITE, ORWRITE and SYNCHRONIZE CACHE. */
final class BlockCommands {
    private static final int SHORT_FORM_ZERO_BLOCKS = 256;

    private BlockCommands() {}

    static void read(ScsiTask task) throws CheckCondition {
        int length = task.declareTransfer(false, checkedTransferBytes(task));
        task.submit(Op.READ, offset(task), length, false, sameTask -> sameTask.forNextPiece(BlockCommands::read));
    }

    static void write(ScsiTask task) throws CheckCondition {
        change(task, Op.WRITE, sameTask -> sameTask.forNextPiece(BlockCommands::write));
    }

    static void orWrite(ScsiTask task) throws CheckCondition {
        change(task, Op.OR, sameTask -> sameTask.forNextPiece(BlockCommands::orWrite));
    }

    private static void change(ScsiTask task, Op op, CommandStep then) throws CheckCondition {
        int length = wholeBlocksOut(task, checkedTransferBytes(task));
        boolean fua = !task.cdb().form().isShort() && task.cdb().isSet(Cdb.FUA);
        task.submit(op, offset(task), length, fua, then);
    }

    static void synchronizeCache(ScsiTask task) throws CheckCondition {
        checkRange(task, task.cdb().lba(), task.cdb().count());
        flush(task);
    }

    static void flush(ScsiTask task) throws CheckCondition {
        if (task.volume().spec().writeBack()) {
            task.submit(Op.FLUSH, 0, 0, true, CommandStep.DONE);
        } else {
            // Every acknowledged write is already durable, so the command only reports whether the volume is ready.
            UnitCommands.testUnitReady(task);
        }
    }

    /**
     * Declares the command's data-out, and returns the bytes of whole blocks in the current piece. If the initiator
     * sent less than the CDB names, only the whole blocks are used, and the shortfall is reported as a residual.
     */
    static int wholeBlocksOut(ScsiTask task, int bytes) throws CheckCondition {
        int received = task.declareTransfer(true, bytes);
        return received - received % task.blockSize();
    }

    /** The byte offset in the volume of the command's current piece. */
    static long offset(ScsiTask task) {
        return task.cdb().lba() * task.blockSize() + task.pieceStart();
    }

    /** The size of the range that the CDB names, which has to lie in the volume. */
    static int checkedTransferBytes(ScsiTask task) throws CheckCondition {
        Cdb cdb = task.cdb();
        long blocks = cdb.count();
        if (!cdb.form().isShort()) {
            CheckCondition.requireZero(cdb, Cdb.PROTECT);
        } else if (blocks == 0) {
            blocks = SHORT_FORM_ZERO_BLOCKS;
        }
        checkRange(task, cdb.lba(), blocks);
        if (blocks * task.blockSize() > ScsiTask.MAX_COMMAND_BYTES) {
            throw CheckCondition.invalid(cdb.form().count());
        }
        return (int) blocks * task.blockSize();
    }

    static void checkRange(ScsiTask task, long lba, long blocks) throws CheckCondition {
        if (lba < 0 || lba > task.path().unit().blocks() - blocks) {
            throw new CheckCondition(Sense.LOGICAL_BLOCK_ADDRESS_OUT_OF_RANGE);
        }
    }
}
