package io.blocklane.internal.server.scsi.command;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blocklane.internal.proto.scsi.Reserve.TransportId;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.export.reservation.NexusId;
import io.blocklane.internal.server.export.reservation.NvmeHostId;
import io.blocklane.internal.server.export.reservation.Registrant;
import io.blocklane.internal.server.export.reservation.TargetPort;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Encodes and decodes the TransportID of SPC-4, which names an initiator port. */
final class TransportIds {
    private static final int SRP_PORT_BYTES = 16;
    private static final Pattern ISCSI_PORT = Pattern.compile("([!-~]{1,223},i,0x[0-9a-f]{12})\\x00*");

    private TransportIds() {}

    /** SPC has no TransportID for NVMe, so an NVMe host is shown by its host identifier, under no specific protocol. */
    static byte[] encode(Registrant registrant) {
        if (!(registrant instanceof NexusId nexus)) {
            ByteBuffer id = ByteBuffer.allocate(TransportId.MIN_SIZE)
                    .put(TransportId.SRP_PORT, HexFormat.of().parseHex(((NvmeHostId) registrant).hostId()));
            TransportId.PROTOCOL.put(id, TransportId.NO_SPECIFIC_PROTOCOL);
            return id.array();
        }
        if (nexus.port() == TargetPort.SRP) {
            ByteBuffer id = ByteBuffer.allocate(TransportId.MIN_SIZE)
                    .put(TransportId.SRP_PORT, HexFormat.of().parseHex(nexus.initiatorPort()));
            TransportId.PROTOCOL.put(id, TransportId.SRP);
            return id.array();
        }
        byte[] name = nexus.initiatorPort().getBytes(UTF_8);
        int terminatedAndPadded = (name.length / Integer.BYTES + 1) * Integer.BYTES;
        int start = TransportId.ISCSI_LENGTH.end();
        ByteBuffer id = ByteBuffer.allocate(Math.max(TransportId.MIN_SIZE, start + terminatedAndPadded))
                .put(start, name);
        TransportId.PROTOCOL.put(id, TransportId.ISCSI);
        TransportId.NAMES_PORT.put(id, true);
        TransportId.ISCSI_LENGTH.putLengthOfRest(id);
        return id.array();
    }

    static Optional<NexusId> decode(ByteBuffer id, String target, int relativePort) {
        if (id.limit() < TransportId.MIN_SIZE) {
            return Optional.empty();
        }
        if (TransportId.PROTOCOL.get(id) == TransportId.SRP) {
            byte[] port = new byte[SRP_PORT_BYTES];
            id.get(TransportId.SRP_PORT, port);
            return Optional.of(new NexusId(
                    HexFormat.of().formatHex(port), target, TargetPort.SRP, TargetPort.SRP.nodeOf(relativePort)));
        }
        Matcher name = ISCSI_PORT.matcher(Names.fold(
                UTF_8.decode(id.position(TransportId.ISCSI_LENGTH.end())).toString()));
        return TransportId.PROTOCOL.get(id) == TransportId.ISCSI && name.matches()
                ? Optional.of(
                        new NexusId(name.group(1), target, TargetPort.ISCSI, TargetPort.ISCSI.nodeOf(relativePort)))
                : Optional.empty();
    }
}
