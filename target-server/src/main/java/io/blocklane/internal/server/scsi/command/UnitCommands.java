package io.blocklane.internal.server.scsi.command;

import io.blocklane.internal.proto.scsi.Capacity;
import io.blocklane.internal.proto.scsi.Lun;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.Reports;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.server.scsi.core.AluaState;
import io.blocklane.internal.server.scsi.core.CheckCondition;
import io.blocklane.internal.server.scsi.core.CommandStep;
import io.blocklane.internal.server.scsi.core.LunPath;
import io.blocklane.internal.server.scsi.core.ScsiTask;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import java.nio.ByteBuffer;
import java.util.List;

/** The commands that ask about a logical unit or a target. */
final class UnitCommands {
    private UnitCommands() {}

    static void testUnitReady(ScsiTask task) throws CheckCondition {
        if (!task.volume().isReady()) {
            throw new CheckCondition(Sense.NOT_READY_MANUAL_INTERVENTION_REQUIRED);
        }
        // A leader may not know yet that it has been deposed, and hosts take GOOD as proof that it still leads. The
        // flush confirms the leadership first.
        if (task.volume().replication() != null) {
            task.submit(VolumeIo.Op.FLUSH, 0, 0, true, CommandStep.DONE);
        }
    }

    /**
     * Sense data always travels with the status (autosense), so REQUEST SENSE has only a unit attention or a lasting
     * condition to report.
     */
    static void requestSense(ScsiTask task) throws CheckCondition {
        Sense sense =
                !task.hasPath() ? Sense.LOGICAL_UNIT_NOT_SUPPORTED : task.path().takeAttention();
        if (sense == null) {
            sense = AluaState.refusal(task.volume());
        }
        if (sense == null) {
            sense = task.volume().isReady() ? Sense.NO_SENSE : Sense.NOT_READY_MANUAL_INTERVENTION_REQUIRED;
        }
        boolean described = task.cdb().isSet(Reports.RequestSense.DESCRIPTOR_FORMAT);
        task.reply(
                described ? sense.data().encodeDescriptorFormat() : sense.data().encodeFixed(),
                task.cdb().count());
    }

    /** A stop only flushes the cache. There is no motor, and one host must not stop the disk for the others. */
    static void startStopUnit(ScsiTask task) throws CheckCondition {
        if (!task.cdb().isSet(Reports.StartStop.POWER_CONDITION)) {
            CheckCondition.requireZero(task.cdb(), Reports.StartStop.LOAD_EJECT);
        }
        if (!task.cdb().isSet(Reports.StartStop.START) && !task.cdb().isSet(Reports.StartStop.NO_FLUSH)) {
            BlockCommands.flush(task);
        }
    }

    static void readCapacity10(ScsiTask task) throws CheckCondition {
        ByteBuffer reply = ByteBuffer.allocate(Capacity.Ten.SIZE);
        Capacity.Ten.LAST_LBA.put(reply, Math.min(task.path().unit().blocks() - 1, Capacity.Ten.LAST_LBA.mask()));
        Capacity.Ten.BLOCK_SIZE.put(reply, task.blockSize());
        task.reply(reply, Capacity.Ten.SIZE);
    }

    static void readCapacity16(ScsiTask task) throws CheckCondition {
        ByteBuffer reply = ByteBuffer.allocate(Capacity.Sixteen.SIZE);
        Capacity.Sixteen.LAST_LBA.put(reply, task.path().unit().blocks() - 1);
        Capacity.Sixteen.BLOCK_SIZE.put(reply, task.blockSize());
        Capacity.Sixteen.PHYSICAL_BLOCK_EXPONENT.put(
                reply, Integer.numberOfTrailingZeros(Volume.PHYSICAL_BLOCK / task.blockSize()));
        Capacity.Sixteen.THIN.put(reply, true);
        Capacity.Sixteen.READS_ZEROS.put(reply, true);
        task.reply(reply, task.cdb().count());
    }

    /** The defect lists are always empty, because a damaged block is reported as an error and is never remapped. */
    static void readDefectData(ScsiTask task) throws CheckCondition {
        boolean ten = task.cdb().opcode() == Opcode.READ_DEFECT_DATA_10;
        ByteBuffer reply = ByteBuffer.allocate(ten ? Reports.Defects.HEADER_SIZE_10 : Reports.Defects.HEADER_SIZE_12);
        Reports.Defects.GRANTED.put(
                reply, task.cdb().get(ten ? Reports.Defects.REQUEST_10 : Reports.Defects.REQUEST_12));
        task.reply(reply, task.cdb().count());
    }

    /** Every logical unit is an ordinary one. There are no well-known logical units and no conglomerates. */
    static void reportLuns(ScsiTask task) throws CheckCondition {
        List<LunPath> paths =
                switch (task.cdb().getInt(Reports.Luns.SELECT)) {
                    case Reports.Luns.ORDINARY, Reports.Luns.ALL -> task.nexus().paths();
                    case Reports.Luns.ALL_BUT_SUBSIDIARY ->
                        task.lun() == 0 ? task.nexus().paths() : List.of();
                    case Reports.Luns.WELL_KNOWN_ONLY,
                            Reports.Luns.ADMINISTRATIVE_ONLY,
                            Reports.Luns.OWN_CONGLOMERATE -> List.of();
                    default -> throw CheckCondition.invalid(Reports.Luns.SELECT);
                };
        task.nexus().paths().forEach(path -> path.clear(Sense.REPORTED_LUNS_DATA_HAS_CHANGED));
        ByteBuffer reply = ByteBuffer.allocate(Reports.Luns.HEADER_SIZE + paths.size() * Long.BYTES)
                .position(Reports.Luns.HEADER_SIZE);
        Reports.Luns.LIST_LENGTH.put(reply, reply.remaining());
        paths.forEach(path -> reply.putLong(Lun.encode(path.lun())));
        task.reply(reply, task.cdb().count());
    }
}
