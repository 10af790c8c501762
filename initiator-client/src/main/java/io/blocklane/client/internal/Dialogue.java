package io.blocklane.client.internal;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.blocklane.client.ScsiException;
import io.blocklane.internal.proto.LaneAlias;
import io.blocklane.internal.proto.scsi.Alua;
import io.blocklane.internal.proto.scsi.Cdb;
import io.blocklane.internal.proto.scsi.Inquiry;
import io.blocklane.internal.proto.scsi.Lun;
import io.blocklane.internal.proto.scsi.Mode;
import io.blocklane.internal.proto.scsi.Opcode;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Commands, one at a time and blocking, on a session that no queue is using. */
record Dialogue(Session session, int lun, Duration timeout) implements ReservationCommands.Runner {
    private static final int MAX_ATTEMPTS = 16;
    private static final int PAGE_BYTES = 4096;
    private static final int MAX_TYPE_OF_SERVICE = 255;

    /**
     * @param identity what tells the volume from any other; empty if the target gives nothing
     * @param lanes each one's type of service
     * @param node and {@code portals} are for a Blocklane cluster: this path's node, and where the volume's replicas are
     */
    record Description(
            String identity,
            Geometry geometry,
            boolean readOnly,
            Map<String, Integer> lanes,
            int node,
            List<NodePortal> portals) {}

    Dialogue(Session session, Login login) {
        this(session, login.uri().lun(), login.settings().railTimeout());
    }

    @Override
    public ByteBuffer run(Command command) throws IOException {
        command.lun = Lun.encode(lun);
        for (int attempt = 0; attempt == 0 || (attempt < MAX_ATTEMPTS && command.isRetryable()); attempt++) {
            long deadline = System.nanoTime() + timeout.toNanos();
            while (!session.trySubmit(command)) {
                if (System.nanoTime() - deadline > 0) {
                    throw new IOException("the target did not answer within " + timeout.toMillis() + " ms");
                }
                session.poll(other -> {});
                LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(1));
            }
            List<Command> done = new ArrayList<>();
            session.await(() -> done.contains(command), done::add, timeout);
        }
        IOException failure = command.failure();
        if (failure != null) {
            throw failure;
        }
        return command.memory;
    }

    Description describe() throws IOException {
        ByteBuffer capacity = run(Geometry.capacityQuery());
        ByteBuffer supported = body(page(Inquiry.Page.SUPPORTED_PAGES));
        Set<Integer> pages = IntStream.range(0, supported.limit())
                .mapToObj(i -> Byte.toUnsignedInt(supported.get(i)))
                .collect(Collectors.toSet());
        List<ByteBuffer> designators = pages.contains(Inquiry.Page.IDENTIFICATION)
                ? designators(body(page(Inquiry.Page.IDENTIFICATION)))
                : List.of();
        List<NodePortal> portals =
                pages.contains(Alua.PORTALS_PAGE) ? NodePortal.parse(body(page(Alua.PORTALS_PAGE))) : List.of();
        return new Description(
                identity(designators),
                Geometry.parse(
                        capacity,
                        pages.contains(Inquiry.Page.BLOCK_LIMITS)
                                ? page(Inquiry.Page.BLOCK_LIMITS)
                                : ByteBuffer.allocate(PAGE_BYTES)),
                isWriteProtected(),
                pages.contains(LaneAlias.PAGE) ? lanes(body(page(LaneAlias.PAGE))) : Map.of(),
                portals.isEmpty() ? Rail.NO_NODE : portGroup(designators),
                portals);
    }

    boolean isReady() throws IOException {
        try {
            run(Command.of(Cdb.of(Opcode.TEST_UNIT_READY)));
            return true;
        } catch (ScsiException e) {
            return false;
        }
    }

    private boolean isWriteProtected() throws IOException {
        int size = Mode.HEADER_6.size();
        try {
            return Mode.HEADER_6
                    .writeProtected()
                    .isSet(run(Command.in(
                            Cdb.of(Opcode.MODE_SENSE_6)
                                    .with(Mode.PAGE_CODE, Mode.ALL_PAGES)
                                    .withCount(size),
                            size)));
        } catch (ScsiException e) {
            return false;
        }
    }

    /** Every page is optional, and reads as zeros if it is refused. */
    private ByteBuffer page(int code) throws IOException {
        try {
            return run(pageQuery(code));
        } catch (ScsiException e) {
            return ByteBuffer.allocate(PAGE_BYTES);
        }
    }

    static Command pageQuery(int code) {
        return Command.in(
                Cdb.of(Opcode.INQUIRY)
                        .with(Inquiry.EVPD, 1)
                        .with(Inquiry.PAGE_CODE, code)
                        .with(Inquiry.ALLOCATION_LENGTH, PAGE_BYTES),
                PAGE_BYTES);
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

    /** The designators of the logical unit itself. Those of its port differ from path to path. */
    private static String identity(List<ByteBuffer> designators) {
        return designators.stream()
                .filter(designator -> Inquiry.Designator.ASSOCIATION.get(designator) == Inquiry.Designator.LOGICAL_UNIT)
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
                .orElse(Rail.NO_NODE);
    }

    /** Other makers put other things on this page. */
    private static Map<String, Integer> lanes(ByteBuffer text) {
        Map<String, Integer> lanes = new TreeMap<>();
        Pattern.compile("(" + LaneAlias.NAME + ")=(\\d{1,3})\\x00")
                .matcher(US_ASCII.decode(text))
                .results()
                .forEach(lane ->
                        lanes.put(lane.group(1), Math.min(MAX_TYPE_OF_SERVICE, Integer.parseInt(lane.group(2)))));
        return lanes;
    }
}
