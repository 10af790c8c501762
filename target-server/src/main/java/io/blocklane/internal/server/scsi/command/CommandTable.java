package io.blocklane.internal.server.scsi.command;

import io.blocklane.internal.proto.Field;
import io.blocklane.internal.proto.scsi.Alua;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.CdbForm;
import io.blocklane.internal.proto.scsi.Copy;
import io.blocklane.internal.proto.scsi.Inquiry;
import io.blocklane.internal.proto.scsi.Mode;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.Reports;
import io.blocklane.internal.proto.scsi.Reserve;
import io.blocklane.internal.proto.scsi.Verify;
import io.blocklane.internal.proto.scsi.WriteSame;
import io.blocklane.internal.server.export.CommandKind;
import io.blocklane.internal.server.scsi.core.CommandStep;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Every command that the target knows. Both dispatch and REPORT SUPPORTED OPERATION CODES read this table. */
final class CommandTable {
    private static final int OPCODES = 256;
    private static final List<Integer> VERIFY = List.of(Opcode.VERIFY_10, Opcode.VERIFY_12, Opcode.VERIFY_16);
    private static final List<Integer> WRITE_AND_VERIFY =
            List.of(Opcode.WRITE_AND_VERIFY_10, Opcode.WRITE_AND_VERIFY_12, Opcode.WRITE_AND_VERIFY_16);
    private static final List<Integer> PRE_FETCH = List.of(Opcode.PRE_FETCH_10, Opcode.PRE_FETCH_16);
    private static final List<ScsiCommand> ALL = new ArrayList<>();
    private static final List<List<ScsiCommand>> BY_OPCODE;
    private static final BitSet WITH_SCRATCH = new BitSet();
    private static final Set<Integer> ON_STANDBY = Set.of(
            Opcode.INQUIRY,
            Opcode.REPORT_LUNS,
            Opcode.REQUEST_SENSE,
            Opcode.MAINTENANCE_IN,
            Opcode.MODE_SENSE_6,
            Opcode.MODE_SENSE_10,
            Opcode.PERSISTENT_RESERVE_IN,
            Opcode.PERSISTENT_RESERVE_OUT);

    static {
        add(
                Opcode.INQUIRY,
                CommandKind.DISCOVERY,
                InquiryCommand::inquiry,
                Inquiry.EVPD,
                Inquiry.PAGE_CODE,
                Inquiry.ALLOCATION_LENGTH);
        sized(Opcode.REPORT_LUNS, CommandKind.DISCOVERY, UnitCommands::reportLuns, Reports.Luns.SELECT);
        sized(
                Opcode.REQUEST_SENSE,
                CommandKind.DISCOVERY,
                UnitCommands::requestSense,
                Reports.RequestSense.DESCRIPTOR_FORMAT);
        add(Opcode.TEST_UNIT_READY, CommandKind.STATUS, UnitCommands::testUnitReady);
        add(
                Opcode.START_STOP_UNIT,
                CommandKind.FLUSH,
                UnitCommands::startStopUnit,
                Reports.StartStop.NO_FLUSH,
                Reports.StartStop.START);
        add(Opcode.READ_CAPACITY_10, CommandKind.IDENTITY, UnitCommands::readCapacity10);
        action(
                Opcode.SERVICE_ACTION_IN_16,
                Opcode.READ_CAPACITY_16,
                CommandKind.IDENTITY,
                UnitCommands::readCapacity16);
        action(
                Opcode.MAINTENANCE_IN,
                Opcode.REPORT_SUPPORTED_OPERATION_CODES,
                CommandKind.STATUS,
                SupportedOperations::reportCommands,
                Reports.OperationCodes.WITH_TIMEOUTS,
                Reports.OperationCodes.OPTIONS,
                Reports.OperationCodes.OPCODE,
                Reports.OperationCodes.SERVICE_ACTION);
        action(
                Opcode.MAINTENANCE_IN,
                Opcode.REPORT_SUPPORTED_TASK_MANAGEMENT,
                CommandKind.STATUS,
                SupportedOperations::reportTaskManagement);
        action(
                Opcode.MAINTENANCE_IN,
                Opcode.REPORT_TARGET_PORT_GROUPS,
                CommandKind.IDENTITY,
                PortGroupCommands::report,
                Alua.FORMAT);
        sized(
                Opcode.MODE_SENSE_6,
                CommandKind.READ,
                ModeCommands::modeSense,
                Mode.NO_DESCRIPTORS,
                Mode.PAGE_CONTROL,
                Mode.PAGE_CODE,
                Mode.SUBPAGE_CODE);
        sized(
                Opcode.MODE_SENSE_10,
                CommandKind.READ,
                ModeCommands::modeSense,
                Mode.LONG_DESCRIPTORS,
                Mode.NO_DESCRIPTORS,
                Mode.PAGE_CONTROL,
                Mode.PAGE_CODE,
                Mode.SUBPAGE_CODE);

        sized(Opcode.MODE_SELECT_6, CommandKind.CONTROL, ModeCommands::modeSelect);
        sized(Opcode.MODE_SELECT_10, CommandKind.CONTROL, ModeCommands::modeSelect);
        sized(Opcode.READ_DEFECT_DATA_10, CommandKind.READ, UnitCommands::readDefectData, Reports.Defects.REQUEST_10);
        sized(Opcode.READ_DEFECT_DATA_12, CommandKind.READ, UnitCommands::readDefectData, Reports.Defects.REQUEST_12);

        ranged(List.of(Opcode.READ_6), CommandKind.READ, BlockCommands::read);
        ranged(
                List.of(Opcode.READ_10, Opcode.READ_12, Opcode.READ_16),
                CommandKind.READ,
                BlockCommands::read,
                Cdb.PROTECT,
                Cdb.DPO,
                Cdb.FUA);
        ranged(List.of(Opcode.WRITE_6), CommandKind.WRITE, BlockCommands::write);
        ranged(
                List.of(Opcode.WRITE_10, Opcode.WRITE_12, Opcode.WRITE_16),
                CommandKind.WRITE,
                BlockCommands::write,
                Cdb.PROTECT,
                Cdb.DPO,
                Cdb.FUA);
        ranged(
                List.of(Opcode.SYNCHRONIZE_CACHE_10, Opcode.SYNCHRONIZE_CACHE_16),
                CommandKind.FLUSH,
                BlockCommands::synchronizeCache);
        ranged(List.of(Opcode.ORWRITE_16), CommandKind.WRITE, BlockCommands::orWrite, Cdb.PROTECT, Cdb.DPO, Cdb.FUA);

        ranged(VERIFY, CommandKind.READ, VerifyCommands::verify, Cdb.PROTECT, Cdb.DPO, Verify.BYTE_CHECK);
        ranged(
                WRITE_AND_VERIFY,
                CommandKind.WRITE,
                VerifyCommands::writeAndVerify,
                Cdb.PROTECT,
                Cdb.DPO,
                Verify.BYTE_CHECK);
        ranged(PRE_FETCH, CommandKind.READ, VerifyCommands::prefetch);
        add(
                Opcode.COMPARE_AND_WRITE,
                CommandKind.WRITE,
                VerifyCommands::compareAndWrite,
                Cdb.PROTECT,
                Cdb.DPO,
                Cdb.FUA,
                CdbForm.of(Opcode.COMPARE_AND_WRITE).lba(),
                Verify.COMPARED_BLOCKS);

        sized(Opcode.UNMAP, CommandKind.WRITE, ProvisioningCommands::unmap);
        ranged(
                List.of(Opcode.WRITE_SAME_10),
                CommandKind.WRITE,
                ProvisioningCommands::writeSame,
                Cdb.PROTECT,
                WriteSame.UNMAP);
        ranged(
                List.of(Opcode.WRITE_SAME_16),
                CommandKind.WRITE,
                ProvisioningCommands::writeSame,
                Cdb.PROTECT,
                WriteSame.UNMAP,
                WriteSame.NO_DATA_OUT);

        action(
                Opcode.SERVICE_ACTION_IN_16,
                Opcode.GET_LBA_STATUS,
                CommandKind.READ,
                ProvisioningCommands::getLbaStatus,
                CdbForm.of(Opcode.SERVICE_ACTION_IN_16).lba());

        // EXTENDED COPY checks access to its source and destination itself. Neither need be the addressed LUN.
        action(Opcode.EXTENDED_COPY, Copy.EXTENDED_COPY_LID1, CommandKind.FLUSH, CopyCommands::extendedCopy);
        action(
                Opcode.RECEIVE_COPY_RESULTS,
                Copy.RECEIVE_STATUS,
                CommandKind.FLUSH,
                CopyCommands::receiveStatus,
                Copy.REQUESTED_LIST);
        action(
                Opcode.RECEIVE_COPY_RESULTS,
                Copy.RECEIVE_OPERATING_PARAMETERS,
                CommandKind.READ,
                CopyCommands::receiveOperatingParameters);

        // The reservation commands check for reservation conflicts themselves.
        add(Opcode.RESERVE_6, CommandKind.IDENTITY, ReservationCommands::reserve);
        add(Opcode.RESERVE_10, CommandKind.IDENTITY, ReservationCommands::reserve);
        add(Opcode.RELEASE_6, CommandKind.IDENTITY, ReservationCommands::release);
        add(Opcode.RELEASE_10, CommandKind.IDENTITY, ReservationCommands::release);
        IntStream.rangeClosed(Reserve.In.READ_KEYS, Reserve.In.READ_FULL_STATUS)
                .forEach(action -> action(
                        Opcode.PERSISTENT_RESERVE_IN, action, CommandKind.IDENTITY, ReservationCommands::persistentIn));
        IntStream.rangeClosed(Reserve.Out.REGISTER, Reserve.Out.REGISTER_AND_MOVE)
                .forEach(action -> action(
                        Opcode.PERSISTENT_RESERVE_OUT,
                        action,
                        CommandKind.IDENTITY,
                        ReservationCommands::persistentOut,
                        Reserve.Out.SCOPE,
                        Reserve.Out.TYPE,
                        Reserve.Out.LIST_LENGTH));

        Stream.of(
                        VERIFY,
                        WRITE_AND_VERIFY,
                        PRE_FETCH,
                        List.of(Opcode.WRITE_SAME_10, Opcode.WRITE_SAME_16, Opcode.EXTENDED_COPY))
                .flatMap(List::stream)
                .forEach(WITH_SCRATCH::set);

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

    /**
     * Whether a standby port accepts the command. These are the commands that SPC lists for the standby state, and READ
     * CAPACITY, without which Linux would not set up the path.
     */
    static boolean servesOnStandby(ScsiCommand command) {
        return ON_STANDBY.contains(command.opcode())
                || command.opcode() == Opcode.READ_CAPACITY_10
                || (command.opcode() == Opcode.SERVICE_ACTION_IN_16
                        && command.serviceAction() == Opcode.READ_CAPACITY_16);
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

    private static void add(int opcode, CommandKind kind, CommandStep handler, Field... fields) {
        ALL.add(new ScsiCommand(opcode, ScsiCommand.NO_SERVICE_ACTION, kind, handler, List.of(fields)));
    }

    /** Adds a command whose CDB has the usual length field. */
    private static void sized(int opcode, CommandKind kind, CommandStep handler, Field... fields) {
        add(opcode, kind, handler, with(fields, CdbForm.of(opcode).count()));
    }

    /** Adds commands that address a range of blocks. */
    private static void ranged(List<Integer> opcodes, CommandKind kind, CommandStep handler, Field... fields) {
        opcodes.forEach(opcode ->
                sized(opcode, kind, handler, with(fields, CdbForm.of(opcode).lba())));
    }

    private static void action(int opcode, int serviceAction, CommandKind kind, CommandStep handler, Field... fields) {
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
