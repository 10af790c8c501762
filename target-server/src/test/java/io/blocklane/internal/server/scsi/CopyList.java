package io.blocklane.internal.server.scsi;

import io.blocklane.internal.proto.scsi.Copy;
import io.blocklane.internal.proto.scsi.Inquiry;
import java.nio.ByteBuffer;
import java.util.HexFormat;

/** The parameter list of an EXTENDED COPY from the start of one volume to somewhere in another. */
public final class CopyList {
    private CopyList() {}

    public static byte[] of(String fromWwid, String toWwid, long toLba, int blocks) {
        ByteBuffer header = ByteBuffer.allocate(Copy.Header.SIZE);
        Copy.Header.DEVICES_LENGTH.put(header, 2 * Copy.Device.SIZE);
        Copy.Header.SEGMENTS_LENGTH.put(header, Copy.Segment.SIZE);
        ByteBuffer segment = ByteBuffer.allocate(Copy.Segment.SIZE);
        Copy.Segment.TYPE.put(segment, Copy.Segment.BLOCK_TO_BLOCK);
        Copy.Segment.LENGTH.putLengthOfRest(segment);
        Copy.Segment.DESTINATION.put(segment, 1);
        Copy.Segment.BLOCKS.put(segment, blocks);
        Copy.Segment.DESTINATION_LBA.put(segment, toLba);
        return ByteBuffer.allocate(Copy.Header.SIZE + 2 * Copy.Device.SIZE + Copy.Segment.SIZE)
                .put(header)
                .put(device(fromWwid))
                .put(device(toWwid))
                .put(segment)
                .array();
    }

    private static ByteBuffer device(String wwid) {
        ByteBuffer device = ByteBuffer.allocate(Copy.Device.SIZE);
        Copy.Device.TYPE.put(device, Copy.Device.IDENTIFICATION);
        byte[] name = HexFormat.of().parseHex(wwid);
        ByteBuffer designator = device.slice(Copy.Device.DESIGNATOR, Inquiry.Designator.HEADER_SIZE + name.length)
                .put(Inquiry.Designator.HEADER_SIZE, name);
        Inquiry.Designator.TYPE.put(designator, Inquiry.Designator.NAA);
        Inquiry.Designator.LENGTH.putLengthOfRest(designator);
        return device;
    }
}
