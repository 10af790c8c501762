package io.blocklane.internal.server.scsi;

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
import io.blocklane.internal.server.scsi.ScsiCommand.Kind;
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
                Kind.FLUSH,
                UnitCommands::startStopUnit,
                Reports.StartStop.NO_FLUSH,
                Reports.StartStop.START);
        add(Opcode.READ_CAPACITY_10, Kind.IDENTITY, UnitCommands::readCapacity10);
        action(Opcode.SERVICE_ACTION_IN_16, Opcode.READ_CAPACITY_16, Kind.IDENTITY, UnitCommands::readCapacity16);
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
        action(Opcode.MAINTENANCE_IN, Opcode.REPORT_TARGET_PORT_GROUPS, Kind.IDENTITY, PortGroups::report, Alua.FORMAT);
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

        sized(Opcode.MODE_SELECT_6, Kind.CONTROL, ModeCommands::modeSelect);
        sized(Opcode.MODE_SELECT_10, Kind.CONTROL, ModeCommands::modeSelect);
        sized(Opcode.READ_DEFECT_DATA_10, Kind.READ, UnitCommands::readDefectData, Reports.Defects.REQUEST_10);
        sized(Opcode.READ_DEFECT_DATA_12, Kind.READ, UnitCommands::readDefectData, Reports.Defects.REQUEST_12);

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
                Kind.FLUSH,
                BlockCommands::synchronizeCache);
        ranged(List.of(Opcode.ORWRITE_16), Kind.WRITE, BlockCommands::orWrite, Cdb.PROTECT, Cdb.DPO, Cdb.FUA);

        ranged(VERIFY, Kind.READ, VerifyCommands::verify, Cdb.PROTECT, Cdb.DPO, Verify.BYTE_CHECK);
        ranged(WRITE_AND_VERIFY, Kind.WRITE, VerifyCommands::writeAndVerify, Cdb.PROTECT, Cdb.DPO, Verify.BYTE_CHECK);
        ranged(PRE_FETCH, Kind.READ, VerifyCommands::prefetch);
        add(
                Opcode.COMPARE_AND_WRITE,
                Kind.WRITE,
                VerifyCommands::compareAndWrite,
                Cdb.PROTECT,
                Cdb.DPO,
                Cdb.FUA,
                CdbForm.of(Opcode.COMPARE_AND_WRITE).lba(),
                Verify.COMPARED_BLOCKS);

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

        action(
                Opcode.SERVICE_ACTION_IN_16,
                Opcode.GET_LBA_STATUS,
                Kind.READ,
                ProvisioningCommands::getLbaStatus,
                CdbForm.of(Opcode.SERVICE_ACTION_IN_16).lba());

        // The copy checks the rights to its source and its destination, neither of which need be the LUN addressed.
        action(Opcode.EXTENDED_COPY, Copy.EXTENDED_COPY_LID1, Kind.FLUSH, CopyCommands::extendedCopy);
        action(
                Opcode.RECEIVE_COPY_RESULTS,
                Copy.RECEIVE_STATUS,
                Kind.FLUSH,
                CopyCommands::receiveStatus,
                Copy.REQUESTED_LIST);
        action(
                Opcode.RECEIVE_COPY_RESULTS,
                Copy.RECEIVE_OPERATING_PARAMETERS,
                Kind.READ,
                CopyCommands::receiveOperatingParameters);

        // These have rules of their own about conflicts.
        add(Opcode.RESERVE_6, Kind.IDENTITY, ReservationCommands::reserve);
        add(Opcode.RESERVE_10, Kind.IDENTITY, ReservationCommands::reserve);
        add(Opcode.RELEASE_6, Kind.IDENTITY, ReservationCommands::release);
        add(Opcode.RELEASE_10, Kind.IDENTITY, ReservationCommands::release);
        IntStream.rangeClosed(Reserve.In.READ_KEYS, Reserve.In.READ_FULL_STATUS)
                .forEach(action ->
                        action(Opcode.PERSISTENT_RESERVE_IN, action, Kind.IDENTITY, ReservationCommands::persistentIn));
        IntStream.rangeClosed(Reserve.Out.REGISTER, Reserve.Out.REGISTER_AND_MOVE)
                .forEach(action -> action(
                        Opcode.PERSISTENT_RESERVE_OUT,
                        action,
                        Kind.IDENTITY,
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

    /** SPC's list for a standby port, and the capacity, without which Linux would not set the path up. */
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
