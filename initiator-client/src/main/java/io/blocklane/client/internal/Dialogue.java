package io.blocklane.client.internal;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.blocklane.client.ScsiException;
import io.blocklane.internal.proto.LaneAlias;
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
import java.util.StringJoiner;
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
     */
    record Description(String identity, Geometry geometry, boolean readOnly, Map<String, Integer> lanes) {}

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
        return new Description(
                pages.contains(Inquiry.Page.IDENTIFICATION) ? identity(body(page(Inquiry.Page.IDENTIFICATION))) : "",
                Geometry.parse(
                        capacity,
                        pages.contains(Inquiry.Page.BLOCK_LIMITS)
                                ? page(Inquiry.Page.BLOCK_LIMITS)
                                : ByteBuffer.allocate(PAGE_BYTES)),
                isWriteProtected(),
                pages.contains(LaneAlias.PAGE) ? lanes(body(page(LaneAlias.PAGE))) : Map.of());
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
            return run(Command.in(
                    Cdb.of(Opcode.INQUIRY)
                            .with(Inquiry.EVPD, 1)
                            .with(Inquiry.PAGE_CODE, code)
                            .with(Inquiry.ALLOCATION_LENGTH, PAGE_BYTES),
                    PAGE_BYTES));
        } catch (ScsiException e) {
            return ByteBuffer.allocate(PAGE_BYTES);
        }
    }

    private static ByteBuffer body(ByteBuffer page) {
        return page.slice(
                Inquiry.Page.HEADER_SIZE,
                Math.min(Inquiry.Page.LENGTH.getInt(page), PAGE_BYTES - Inquiry.Page.HEADER_SIZE));
    }

    /** The designators of the logical unit itself. Those of its port differ from path to path. */
    private static String identity(ByteBuffer designators) {
        StringJoiner identity = new StringJoiner(" ");
        while (designators.remaining() >= Inquiry.Designator.HEADER_SIZE) {
            ByteBuffer designator = designators.slice();
            byte[] bytes = new byte
                    [Math.min(
                            designator.limit(),
                            Inquiry.Designator.HEADER_SIZE + Inquiry.Designator.LENGTH.getInt(designator))];
            designators.get(bytes);
            if (Inquiry.Designator.ASSOCIATION.get(designator) == Inquiry.Designator.LOGICAL_UNIT) {
                identity.add(HexFormat.of().formatHex(bytes));
            }
        }
        return identity.toString();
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
