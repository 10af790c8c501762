package io.blocklane.internal.server.scsi.command;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.blocklane.internal.proto.LaneAlias;
import io.blocklane.internal.proto.scsi.Alua;
import io.blocklane.internal.proto.scsi.Inquiry;
import io.blocklane.internal.proto.scsi.Inquiry.BlockLimits;
import io.blocklane.internal.proto.scsi.Inquiry.Characteristics;
import io.blocklane.internal.proto.scsi.Inquiry.Designator;
import io.blocklane.internal.proto.scsi.Inquiry.Page;
import io.blocklane.internal.proto.scsi.Inquiry.Provisioning;
import io.blocklane.internal.proto.scsi.Inquiry.Standard;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.server.export.reservation.NexusId;
import io.blocklane.internal.server.scsi.core.CheckCondition;
import io.blocklane.internal.server.scsi.core.ScsiTask;
import io.blocklane.internal.server.volume.Volume;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;

/** INQUIRY: the standard data and the vital product data (VPD) pages. */
final class InquiryCommand {
    // Multipath configurations match on these strings, so they must never change.
    private static final String VENDOR = "BLKLANE ";
    private static final String PRODUCT = "Blocklane volume";
    private static final String REVISION = "0001";

    private static final SortedMap<Integer, Function<ScsiTask, ByteBuffer>> PAGES = new TreeMap<>(Map.of(
            Page.SUPPORTED_PAGES,
            InquiryCommand::supportedPages,
            Page.SERIAL_NUMBER,
            task -> page(task.path().unit().wwid().getBytes(US_ASCII)),
            Page.IDENTIFICATION,
            InquiryCommand::identification,
            Page.BLOCK_LIMITS,
            InquiryCommand::blockLimits,
            Page.CHARACTERISTICS,
            task -> characteristics(),
            Page.PROVISIONING,
            task -> provisioning(),
            LaneAlias.PAGE,
            InquiryCommand::lanes,
            Alua.PORTALS_PAGE,
            task -> page(PortGroupCommands.portals(task))));

    private InquiryCommand() {}

    static void inquiry(ScsiTask task) throws CheckCondition {
        ByteBuffer reply = task.cdb().isSet(Inquiry.EVPD) ? vitalProductData(task) : standard(task);
        // Initiators scan through LUN 0 whether or not it exists.
        Inquiry.PERIPHERAL.put(reply, !task.hasPath() ? Inquiry.NO_DEVICE : Inquiry.DISK);
        task.reply(reply, task.cdb().get(Inquiry.ALLOCATION_LENGTH));
    }

    private static ByteBuffer standard(ScsiTask task) throws CheckCondition {
        CheckCondition.requireZero(task.cdb(), Inquiry.PAGE_CODE);
        ByteBuffer data = ByteBuffer.allocate(Standard.SIZE);
        Standard.VERSION.put(data, Standard.VERSION_SPC_4);
        Standard.HIERARCHICAL_LUNS.put(data, true);
        Standard.RESPONSE_FORMAT.put(data, Standard.CURRENT_RESPONSE_FORMAT);
        Standard.ADDITIONAL_LENGTH.putLengthOfRest(data);
        Standard.IMPLICIT_ALUA.put(data, isInCluster(task));
        Standard.THIRD_PARTY_COPY.put(data, true);
        Standard.MULTIPLE_PORTS.put(data, true);
        Standard.COMMAND_QUEUEING.put(data, true);
        return data.put(Standard.VENDOR, VENDOR.getBytes(US_ASCII))
                .put(Standard.PRODUCT, PRODUCT.getBytes(US_ASCII))
                .put(Standard.REVISION, REVISION.getBytes(US_ASCII))
                .position(Standard.VERSION_DESCRIPTORS)
                .putChar(Standard.SAM_5)
                .putChar(task.nexus().id().port().versionDescriptor())
                .putChar(Standard.SPC_4)
                .putChar(Standard.SBC_3);
    }

    private static ByteBuffer vitalProductData(ScsiTask task) throws CheckCondition {
        int code = task.cdb().getInt(Inquiry.PAGE_CODE);
        if (!task.hasPath() && code != Page.SUPPORTED_PAGES) {
            throw new CheckCondition(Sense.LOGICAL_UNIT_NOT_SUPPORTED);
        }
        Function<ScsiTask, ByteBuffer> builder = PAGES.get(code);
        if (builder == null || !offers(task, code)) {
            throw CheckCondition.invalid(Inquiry.PAGE_CODE);
        }
        ByteBuffer page = builder.apply(task);
        Page.CODE.put(page, code);
        Page.LENGTH.putLengthOfRest(page);
        return page;
    }

    private static boolean isInCluster(ScsiTask task) {
        return task.nexus().id().node() != 0;
    }

    private static boolean offers(ScsiTask task, int code) {
        return code == Page.SUPPORTED_PAGES || (task.hasPath() && (code != Alua.PORTALS_PAGE || isInCluster(task)));
    }

    private static ByteBuffer page(byte[] body) {
        return ByteBuffer.allocate(Page.HEADER_SIZE + body.length).put(Page.HEADER_SIZE, body);
    }

    private static ByteBuffer supportedPages(ScsiTask task) {
        ByteArrayOutputStream codes = new ByteArrayOutputStream();
        PAGES.keySet().stream().filter(code -> offers(task, code)).forEach(codes::write);
        return page(codes.toByteArray());
    }

    private static ByteBuffer identification(ScsiTask task) {
        String wwid = task.path().unit().wwid();
        NexusId nexus = task.nexus().id();
        ByteArrayOutputStream body = new ByteArrayOutputStream();
        body.writeBytes(designator(
                Designator.BINARY,
                Designator.LOGICAL_UNIT,
                Designator.NAA,
                HexFormat.of().parseHex(wwid)));
        body.writeBytes(designator(
                Designator.ASCII, Designator.LOGICAL_UNIT, Designator.T10_VENDOR, (VENDOR + wwid).getBytes(US_ASCII)));
        body.writeBytes(portDesignator(Designator.RELATIVE_PORT, nexus.relativePort()));
        if (isInCluster(task)) {
            body.writeBytes(portDesignator(Designator.PORT_GROUP, nexus.node()));
        }
        return page(body.toByteArray());
    }

    private static byte[] portDesignator(int type, int number) {
        return designator(
                Designator.BINARY,
                Designator.TARGET_PORT,
                type,
                ByteBuffer.allocate(Integer.BYTES).putInt(number).array());
    }

    private static byte[] designator(int codeSet, int association, int type, byte[] value) {
        ByteBuffer designator =
                ByteBuffer.allocate(Designator.HEADER_SIZE + value.length).put(Designator.HEADER_SIZE, value);
        Designator.CODE_SET.put(designator, codeSet);
        Designator.ASSOCIATION.put(designator, association);
        Designator.TYPE.put(designator, type);
        Designator.LENGTH.putLengthOfRest(designator);
        return designator.array();
    }

    private static ByteBuffer blockLimits(ScsiTask task) {
        int blockSize = task.blockSize();
        ByteBuffer page = ByteBuffer.allocate(BlockLimits.SIZE);
        BlockLimits.MAX_COMPARE_AND_WRITE.put(page, VerifyCommands.MAX_COMPARE_AND_WRITE_BLOCKS);
        BlockLimits.TRANSFER_GRANULARITY.put(page, Volume.PHYSICAL_BLOCK / blockSize);
        BlockLimits.MAX_TRANSFER.put(page, Volume.MAX_TRANSFER / blockSize);
        BlockLimits.OPTIMAL_TRANSFER.put(page, Volume.MAX_TRANSFER / blockSize);
        BlockLimits.MAX_UNMAP_BLOCKS.put(page, ProvisioningCommands.MAX_UNMAP_BYTES / blockSize);
        BlockLimits.MAX_UNMAP_DESCRIPTORS.put(page, ProvisioningCommands.MAX_UNMAP_DESCRIPTORS);
        BlockLimits.UNMAP_GRANULARITY.put(page, Volume.PHYSICAL_BLOCK / blockSize);
        BlockLimits.UNMAP_ALIGNMENT_VALID.put(page, true);
        BlockLimits.MAX_WRITE_SAME.put(page, ProvisioningCommands.MAX_WRITE_SAME_BLOCKS);
        BlockLimits.WRITE_SAME_NON_ZERO.put(page, true);
        return page;
    }

    private static ByteBuffer characteristics() {
        ByteBuffer page = ByteBuffer.allocate(Characteristics.SIZE);
        Characteristics.ROTATION_RATE.put(page, Characteristics.NOT_ROTATING);
        return page;
    }

    private static ByteBuffer provisioning() {
        ByteBuffer page = ByteBuffer.allocate(Provisioning.SIZE);
        Provisioning.UNMAP.put(page, true);
        Provisioning.WRITE_SAME_16.put(page, true);
        Provisioning.WRITE_SAME_10.put(page, true);
        Provisioning.READS_ZEROS.put(page, true);
        Provisioning.TYPE.put(page, Provisioning.THIN);
        return page;
    }

    private static ByteBuffer lanes(ScsiTask task) {
        return page(task.nexus().core().exports().lanes().all().stream()
                .map(lane -> lane.name() + "=" + lane.typeOfService() + "\0")
                .collect(Collectors.joining())
                .getBytes(US_ASCII));
    }
}
