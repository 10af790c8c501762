package io.blocklane.internal.server.scsi.command;

import io.blocklane.internal.proto.scsi.Copy.Device;
import io.blocklane.internal.proto.scsi.Copy.Header;
import io.blocklane.internal.proto.scsi.Copy.Segment;
import io.blocklane.internal.proto.scsi.Inquiry.Designator;
import io.blocklane.internal.proto.scsi.Sense;
import io.blocklane.internal.server.scsi.core.CheckCondition;
import io.blocklane.internal.server.scsi.core.CopyDevice;
import io.blocklane.internal.server.scsi.core.Nexus;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.OptionalInt;

/** The parameter list of an EXTENDED COPY, which is validated in full before any data is copied. */
record CopyPlan(OptionalInt listId, List<Extent> extents) {
    static final int MAX_DEVICES = 8;
    static final int MAX_SEGMENTS = 8;
    static final int MAX_DESCRIPTOR_BYTES = 1024;
    static final int MAX_SEGMENT_BYTES = 32 << 20;

    record Extent(CopyDevice source, long from, CopyDevice destination, long to, int length) {}

    static CopyPlan parse(ByteBuffer list, Nexus nexus) throws CheckCondition {
        require(list.limit() >= Header.SIZE, Sense.PARAMETER_LIST_LENGTH_ERROR);
        int deviceBytes = Header.DEVICES_LENGTH.getInt(list);
        long descriptorBytes = deviceBytes + Header.SEGMENTS_LENGTH.get(list);
        require(
                descriptorBytes <= MAX_DESCRIPTOR_BYTES && Header.SIZE + descriptorBytes <= list.limit(),
                Sense.PARAMETER_LIST_LENGTH_ERROR);
        require(!Header.INLINE_LENGTH.isSet(list), Sense.INLINE_DATA_LENGTH_EXCEEDED);
        require(deviceBytes <= MAX_DEVICES * Device.SIZE, Sense.TOO_MANY_TARGET_DESCRIPTORS);
        require(deviceBytes % Device.SIZE == 0, Sense.PARAMETER_LIST_LENGTH_ERROR);

        List<ByteBuffer> devices = new ArrayList<>();
        for (int at = 0; at < deviceBytes; at += Device.SIZE) {
            ByteBuffer device = list.slice(Header.SIZE + at, Device.SIZE);
            require(Device.TYPE.get(device) == Device.IDENTIFICATION, Sense.UNSUPPORTED_TARGET_DESCRIPTOR_TYPE_CODE);
            devices.add(device);
        }
        List<Extent> extents = new ArrayList<>();
        for (int at = deviceBytes; at < descriptorBytes; at += Segment.SIZE) {
            ByteBuffer segment = list.slice(Header.SIZE + at, (int) descriptorBytes - at);
            require(
                    Segment.TYPE.get(segment) == Segment.BLOCK_TO_BLOCK,
                    Sense.UNSUPPORTED_SEGMENT_DESCRIPTOR_TYPE_CODE);
            require(segment.limit() >= Segment.SIZE, Sense.PARAMETER_LIST_LENGTH_ERROR);
            require(
                    Segment.LENGTH.end() + Segment.LENGTH.get(segment) == Segment.SIZE,
                    Sense.INVALID_FIELD_IN_PARAMETER_LIST);
            require(extents.size() < MAX_SEGMENTS, Sense.TOO_MANY_SEGMENT_DESCRIPTORS);
            extents.add(extent(
                    segment,
                    find(devices, Segment.SOURCE.getInt(segment), nexus),
                    find(devices, Segment.DESTINATION.getInt(segment), nexus)));
        }
        boolean anonymous = Header.LIST_ID_USAGE.get(list) == Header.NO_LIST_ID;
        return new CopyPlan(anonymous ? OptionalInt.empty() : OptionalInt.of(Header.LIST_ID.getInt(list)), extents);
    }

    /** A volume that the host may not use gets the same answer as one that does not exist. */
    private static CopyDevice find(List<ByteBuffer> devices, int index, Nexus nexus) throws CheckCondition {
        require(index < devices.size(), Sense.COPY_TARGET_DEVICE_NOT_REACHABLE);
        ByteBuffer device = devices.get(index);
        ByteBuffer designator = device.slice(Device.DESIGNATOR, Designator.HEADER_SIZE + Device.MAX_DESIGNATOR_LENGTH);
        byte[] value = new byte[Math.min(Designator.LENGTH.getInt(designator), Device.MAX_DESIGNATOR_LENGTH)];
        designator.get(Designator.HEADER_SIZE, value);
        CopyDevice reached = nexus.core()
                .findCopyDevice(nexus, HexFormat.of().formatHex(value))
                .filter(found -> Designator.TYPE.get(designator) == Designator.NAA)
                .orElseThrow(() -> new CheckCondition(Sense.COPY_TARGET_DEVICE_NOT_REACHABLE));
        require(
                !Device.BLOCK_SIZE.isSet(device) || Device.BLOCK_SIZE.get(device) == blockSize(reached),
                Sense.INVALID_FIELD_IN_PARAMETER_LIST);
        return reached;
    }

    private static Extent extent(ByteBuffer segment, CopyDevice source, CopyDevice destination) throws CheckCondition {
        int length = Segment.BLOCKS.getInt(segment)
                * blockSize(Segment.COUNTS_DESTINATION_BLOCKS.isSet(segment) ? destination : source);
        require(length <= MAX_SEGMENT_BYTES, Sense.INVALID_FIELD_IN_PARAMETER_LIST);
        return new Extent(
                source,
                offset(source, Segment.SOURCE_LBA.get(segment), length),
                destination,
                offset(destination, Segment.DESTINATION_LBA.get(segment), length),
                length);
    }

    private static long offset(CopyDevice device, long lba, int length) throws CheckCondition {
        require(length % blockSize(device) == 0, Sense.UNEXPECTED_INEXACT_SEGMENT);
        require(
                lba >= 0 && lba <= device.unit().blocks() - length / blockSize(device),
                Sense.COPY_SEGMENT_OUT_OF_RANGE);
        return lba * blockSize(device);
    }

    private static int blockSize(CopyDevice device) {
        return device.unit().volume().spec().blockSize();
    }

    private static void require(boolean holds, Sense otherwise) throws CheckCondition {
        if (!holds) {
            throw new CheckCondition(otherwise);
        }
    }
}
