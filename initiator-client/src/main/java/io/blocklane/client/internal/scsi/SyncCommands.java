package io.blocklane.client.internal.scsi;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.blocklane.client.ScsiException;
import io.blocklane.client.internal.session.NodePortal;
import io.blocklane.client.internal.session.TargetUri;
import io.blocklane.client.internal.session.VolumeDescription;
import io.blocklane.internal.proto.LaneAlias;
import io.blocklane.internal.proto.scsi.Alua;
import io.blocklane.internal.proto.scsi.Capacity;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Inquiry;
import io.blocklane.internal.proto.scsi.Lun;
import io.blocklane.internal.proto.scsi.Mode;
import io.blocklane.internal.proto.scsi.Opcode;
import io.blocklane.internal.proto.scsi.Reports;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Runs SCSI commands synchronously, one at a time, on a transport that no queue is using. This class also sends the
 * queries that describe a disk.
 */
public record SyncCommands(ScsiTransport transport, int lun, Duration timeout) {
    private static final int MAX_ATTEMPTS = 16;
    static final int PAGE_BYTES = 4096;

    private static final int LUN_LIST_BYTES = 64 * 1024;
    private static final int MAX_TYPE_OF_SERVICE = 255;

    /** Returns once the command has its final status, good or not. */
    void execute(ScsiCommand command) throws IOException {
        command.addressTo(lun);
        for (int attempt = 0; attempt == 0 || (attempt < MAX_ATTEMPTS && command.isRetryable()); attempt++) {
            long deadline = System.nanoTime() + timeout.toNanos();
            while (!transport.trySubmit(command)) {
                if (System.nanoTime() - deadline > 0) {
                    throw new IOException("the target did not answer within " + timeout.toMillis() + " ms");
                }
                transport.poll(other -> {});
                LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(1));
            }
            List<ScsiCommand> done = new ArrayList<>();
            transport.await(() -> done.contains(command), done::add, timeout);
        }
    }

    /** Returns the command's data, or throws its failure. */
    ByteBuffer run(ScsiCommand command) throws IOException {
        execute(command);
        IOException failure = command.failure();
        if (failure != null) {
            throw failure;
        }
        return command.memory;
    }

    VolumeDescription describe() throws IOException {
        ByteBuffer capacity = run(ScsiCommand.in(CapacityData.query(), Capacity.Sixteen.SIZE));
        ByteBuffer supported = body(page(Inquiry.Page.SUPPORTED_PAGES));
        Set<Integer> pages = IntStream.range(0, supported.limit())
                .mapToObj(i -> Byte.toUnsignedInt(supported.get(i)))
                .collect(Collectors.toSet());
        List<ByteBuffer> designators = pages.contains(Inquiry.Page.IDENTIFICATION)
                ? designators(body(page(Inquiry.Page.IDENTIFICATION)))
                : List.of();
        List<NodePortal> portals = pages.contains(Alua.PORTALS_PAGE) ? portalsIn(page(Alua.PORTALS_PAGE)) : List.of();
        Map<String, Integer> lanes = pages.contains(LaneAlias.PAGE) ? lanes(body(page(LaneAlias.PAGE))) : Map.of();
        return new VolumeDescription(
                // Only Blocklane has lanes.
                identity(designators, !lanes.isEmpty()),
                CapacityData.parse(
                        capacity,
                        pages.contains(Inquiry.Page.BLOCK_LIMITS)
                                ? page(Inquiry.Page.BLOCK_LIMITS)
                                : ByteBuffer.allocate(PAGE_BYTES)),
                isWriteProtected(),
                lanes,
                portals.isEmpty() ? VolumeDescription.NO_NODE : portGroup(designators),
                portals);
    }

    private boolean isWriteProtected() throws IOException {
        int size = Mode.HEADER_6.size();
        try {
            return Mode.HEADER_6
                    .writeProtected()
                    .isSet(run(ScsiCommand.in(
                            Cdb.of(Opcode.MODE_SENSE_6)
                                    .with(Mode.PAGE_CODE, Mode.ALL_PAGES)
                                    .withCount(size),
                            size)));
        } catch (ScsiException e) {
            return false;
        }
    }

    /** Reads a VPD page. Every page is optional, so a page that the target refuses reads as zeros. */
    private ByteBuffer page(int code) throws IOException {
        try {
            return run(ScsiCommand.in(pageQuery(code), PAGE_BYTES));
        } catch (ScsiException e) {
            return ByteBuffer.allocate(PAGE_BYTES);
        }
    }

    static Cdb pageQuery(int code) {
        return Cdb.of(Opcode.INQUIRY)
                .with(Inquiry.EVPD, 1)
                .with(Inquiry.PAGE_CODE, code)
                .with(Inquiry.ALLOCATION_LENGTH, PAGE_BYTES);
    }

    private static final Pattern PORTAL =
            Pattern.compile("(\\d{1,5}) (srp|iser|iscsi) ([0-9a-f.:]{2,45}) (\\d{1,5})\\x00");

    /** Parses {@link Alua#PORTALS_PAGE}. The page is vendor specific, so content in any other format is ignored. */
    static List<NodePortal> portalsIn(ByteBuffer page) {
        return PORTAL.matcher(US_ASCII.decode(body(page)))
                .results()
                .map(entry -> new NodePortal(
                        Integer.parseInt(entry.group(1)),
                        TargetUri.Transport.valueOf(entry.group(2).toUpperCase(Locale.ROOT)),
                        entry.group(3),
                        Integer.parseInt(entry.group(4))))
                .filter(portal -> portal.port() <= Character.MAX_VALUE)
                .toList();
    }

    static ByteBuffer body(ByteBuffer page) {
        return page.slice(
                Inquiry.Page.HEADER_SIZE,
                Math.min(Inquiry.Page.LENGTH.getInt(page), PAGE_BYTES - Inquiry.Page.HEADER_SIZE));
    }

    private static List<ByteBuffer> designators(ByteBuffer page) {
        List<ByteBuffer> designators = new ArrayList<>();
        while (page.remaining() >= Inquiry.Designator.HEADER_SIZE) {
            byte[] bytes = new byte
                    [Math.min(
                            page.remaining(),
                            Inquiry.Designator.HEADER_SIZE + Inquiry.Designator.LENGTH.getInt(page.slice()))];
            page.get(bytes);
            designators.add(ByteBuffer.wrap(bytes));
        }
        return designators;
    }

    /** Builds the identity from the logical unit's own designators. Port designators differ from path to path. A
     * Blocklane volume is known by its WWID alone, which it reports over NVMe too.
     */
    private static String identity(List<ByteBuffer> designators, boolean blocklane) {
        return designators.stream()
                .filter(designator -> Inquiry.Designator.ASSOCIATION.get(designator) == Inquiry.Designator.LOGICAL_UNIT)
                .filter(designator -> !blocklane || Inquiry.Designator.TYPE.get(designator) == Inquiry.Designator.NAA)
                .map(designator -> blocklane
                        ? designator.slice(
                                Inquiry.Designator.HEADER_SIZE, designator.limit() - Inquiry.Designator.HEADER_SIZE)
                        : designator)
                .map(designator -> IntStream.range(0, designator.limit())
                        .mapToObj(i -> HexFormat.of().toHexDigits(designator.get(i)))
                        .collect(Collectors.joining()))
                .collect(Collectors.joining(" "));
    }

    private static int portGroup(List<ByteBuffer> designators) {
        return designators.stream()
                .filter(designator -> Inquiry.Designator.TYPE.get(designator) == Inquiry.Designator.PORT_GROUP
                        && designator.limit() == Inquiry.Designator.HEADER_SIZE + Integer.BYTES)
                .map(designator -> designator.getInt(Inquiry.Designator.HEADER_SIZE))
                .findAny()
                .orElse(VolumeDescription.NO_NODE);
    }

    /** Parses the lanes page. The page is vendor specific, so content in any other format is ignored. */
    private static Map<String, Integer> lanes(ByteBuffer text) {
        Map<String, Integer> lanes = new TreeMap<>();
        Pattern.compile("(" + LaneAlias.NAME + ")=(\\d{1,3})\\x00")
                .matcher(US_ASCII.decode(text))
                .results()
                .forEach(lane ->
                        lanes.put(lane.group(1), Math.min(MAX_TYPE_OF_SERVICE, Integer.parseInt(lane.group(2)))));
        return lanes;
    }

    /** The LUNs of the target that are disks. */
    public static List<Integer> disksOf(ScsiTransport transport, Duration timeout) throws IOException {
        ByteBuffer list = new SyncCommands(transport, 0, timeout)
                .run(ScsiCommand.in(Cdb.of(Opcode.REPORT_LUNS).withCount(LUN_LIST_BYTES), LUN_LIST_BYTES));
        long end = Math.min(LUN_LIST_BYTES, Reports.Luns.HEADER_SIZE + Reports.Luns.LIST_LENGTH.get(list));
        List<Integer> disks = new ArrayList<>();
        for (int at = Reports.Luns.HEADER_SIZE; at < end; at += Long.BYTES) {
            int lun = Lun.decode(list.getLong(at));
            ScsiCommand inquiry = ScsiCommand.in(
                    Cdb.of(Opcode.INQUIRY).with(Inquiry.ALLOCATION_LENGTH, Inquiry.Standard.SIZE),
                    Inquiry.Standard.SIZE);
            if (lun != Lun.INVALID
                    && Inquiry.PERIPHERAL.get(new SyncCommands(transport, lun, timeout).run(inquiry)) == Inquiry.DISK) {
                disks.add(lun);
            }
        }
        return disks;
    }
}
