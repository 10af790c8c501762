package io.blocklane.internal.target.scsi;

import io.blocklane.internal.proto.Field;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.CdbForm;
import io.blocklane.internal.proto.scsi.Inquiry;
import io.blocklane.internal.proto.scsi.Mode;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.Reports;
import io.blocklane.internal.proto.scsi.WriteSame;
import io.blocklane.internal.target.scsi.ScsiCommand.Kind;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Every command that the target knows. Both dispatch and REPORT SUPPORTED OPERATION CODES read this table. */
final class CommandTable {
    private static final int OPCODES = 256;
    private static final List<ScsiCommand> ALL = new ArrayList<>();
    private static final List<List<ScsiCommand>> BY_OPCODE;
    private static final BitSet WITH_SCRATCH = new BitSet();

    static {
        add(
                Opcode.INQUIRY,
                Kind.DISCOVERY,
                InquiryCommand::inquiry,
                Inquiry.EVPD,
                Inquiry.PAGE_CODE,
                Inquiry.ALLOCATION_LENGTH);
        sized(Opcode.REPORT_LUNS, Kind.DISCOVERY, UnitCommands::reportLuns, Reports.Luns.SELECT);
        sized(Opcode.REQUEST_SENSE, Kind.DISCOVERY, UnitCommands::requestSense, Reports.RequestSense.DESCRIPTOR_FORMAT);
        add(Opcode.TEST_UNIT_READY, Kind.STATUS, UnitCommands::testUnitReady);
        add(
                Opcode.START_STOP_UNIT,
                Kind.READ,
                UnitCommands::startStopUnit,
                Reports.StartStop.NO_FLUSH,
                Reports.StartStop.START);
        add(Opcode.READ_CAPACITY_10, Kind.STATUS, UnitCommands::readCapacity10);
        action(Opcode.SERVICE_ACTION_IN_16, Opcode.READ_CAPACITY_16, Kind.STATUS, UnitCommands::readCapacity16);
        action(
                Opcode.MAINTENANCE_IN,
                Opcode.REPORT_SUPPORTED_OPERATION_CODES,
                Kind.STATUS,
                SupportedOperations::reportCommands,
                Reports.OperationCodes.WITH_TIMEOUTS,
                Reports.OperationCodes.OPTIONS,
                Reports.OperationCodes.OPCODE,
                Reports.OperationCodes.SERVICE_ACTION);
        action(
                Opcode.MAINTENANCE_IN,
                Opcode.REPORT_SUPPORTED_TASK_MANAGEMENT,
                Kind.STATUS,
                SupportedOperations::reportTaskManagement);
        sized(
                Opcode.MODE_SENSE_6,
                Kind.READ,
                ModeCommands::modeSense,
                Mode.NO_DESCRIPTORS,
                Mode.PAGE_CONTROL,
                Mode.PAGE_CODE,
                Mode.SUBPAGE_CODE);
        sized(
                Opcode.MODE_SENSE_10,
                Kind.READ,
                ModeCommands::modeSense,
                Mode.LONG_DESCRIPTORS,
                Mode.NO_DESCRIPTORS,
                Mode.PAGE_CONTROL,
                Mode.PAGE_CODE,
                Mode.SUBPAGE_CODE);

        ranged(List.of(Opcode.READ_6), Kind.READ, BlockCommands::read);
        ranged(
                List.of(Opcode.READ_10, Opcode.READ_12, Opcode.READ_16),
                Kind.READ,
                BlockCommands::read,
                Cdb.PROTECT,
                Cdb.DPO,
                Cdb.FUA);
        ranged(List.of(Opcode.WRITE_6), Kind.WRITE, BlockCommands::write);
        ranged(
                List.of(Opcode.WRITE_10, Opcode.WRITE_12, Opcode.WRITE_16),
                Kind.WRITE,
                BlockCommands::write,
                Cdb.PROTECT,
                Cdb.DPO,
                Cdb.FUA);
        ranged(
                List.of(Opcode.SYNCHRONIZE_CACHE_10, Opcode.SYNCHRONIZE_CACHE_16),
                Kind.READ,
                BlockCommands::synchronizeCache);

        sized(Opcode.UNMAP, Kind.WRITE, ProvisioningCommands::unmap);
        ranged(
                List.of(Opcode.WRITE_SAME_10),
                Kind.WRITE,
                ProvisioningCommands::writeSame,
                Cdb.PROTECT,
                WriteSame.UNMAP);
        ranged(
                List.of(Opcode.WRITE_SAME_16),
                Kind.WRITE,
                ProvisioningCommands::writeSame,
                Cdb.PROTECT,
                WriteSame.UNMAP,
                WriteSame.NO_DATA_OUT);

        IntStream.of(Opcode.WRITE_SAME_10, Opcode.WRITE_SAME_16).forEach(WITH_SCRATCH::set);

        ALL.sort(Comparator.comparingInt(ScsiCommand::opcode).thenComparingInt(ScsiCommand::serviceAction));
        BY_OPCODE = IntStream.range(0, OPCODES)
                .mapToObj(opcode -> ALL.stream()
                        .filter(command -> command.opcode() == opcode)
                        .toList())
                .toList();
    }

    private CommandTable() {}

    static List<ScsiCommand> all() {
        return Collections.unmodifiableList(ALL);
    }

    static boolean needsScratch(int opcode) {
        return WITH_SCRATCH.get(opcode);
    }

    static List<ScsiCommand> withOpcode(int opcode) {
        return BY_OPCODE.get(opcode);
    }

    /** {@code serviceAction} is ignored for an opcode that has none. */
    static @Nullable ScsiCommand find(int opcode, int serviceAction) {
        List<ScsiCommand> candidates = BY_OPCODE.get(opcode);
        for (int i = 0; i < candidates.size(); i++) {
            ScsiCommand command = candidates.get(i);
            if (!command.hasServiceAction() || command.serviceAction() == serviceAction) {
                return command;
            }
        }
        return null;
    }

    private static void add(int opcode, Kind kind, Step handler, Field... fields) {
        ALL.add(new ScsiCommand(opcode, ScsiCommand.NO_SERVICE_ACTION, kind, handler, List.of(fields)));
    }

    /** A command with the usual length field. */
    private static void sized(int opcode, Kind kind, Step handler, Field... fields) {
        add(opcode, kind, handler, with(fields, CdbForm.of(opcode).count()));
    }

    /** Commands that address a range of blocks. */
    private static void ranged(List<Integer> opcodes, Kind kind, Step handler, Field... fields) {
        opcodes.forEach(opcode ->
                sized(opcode, kind, handler, with(fields, CdbForm.of(opcode).lba())));
    }

    private static void action(int opcode, int serviceAction, Kind kind, Step handler, Field... fields) {
        ALL.add(new ScsiCommand(
                opcode,
                serviceAction,
                kind,
                handler,
                List.of(with(fields, CdbForm.of(opcode).count()))));
    }

    private static Field[] with(Field[] fields, Field another) {
        return Stream.concat(Stream.of(fields), Stream.of(another)).toArray(Field[]::new);
    }
}
