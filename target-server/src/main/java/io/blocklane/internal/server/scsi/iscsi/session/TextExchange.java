package io.blocklane.internal.server.scsi.iscsi.session;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.iscsi.LoginPdu;
import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.Pdu.Word;
import io.blocklane.internal.proto.iscsi.TextKeys;
import io.blocklane.internal.server.catalog.Access;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.export.Destination;
import io.blocklane.internal.verbs.Addresses;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.stream.Collectors;

/** Text requests, which in practice means discovery. Either side's text may span several PDUs. */
final class TextExchange {
    private static final int CONTINUATION_TAG = 1;

    private final IscsiTarget service;
    private final Datamover mover;
    private final Login.Result login;
    private final ByteArrayOutputStream request = new ByteArrayOutputStream();
    private ByteBuffer unsent = ByteBuffer.allocate(0);

    TextExchange(IscsiTarget service, Datamover mover, Login.Result login) {
        this.service = service;
        this.mover = mover;
        this.login = login;
    }

    void onRequest(Pdu header, byte[] data) throws MalformedException {
        if (header.get(Word.TRANSFER_TAG) == Pdu.NO_TAG) {
            request.reset();
            unsent = ByteBuffer.allocate(0);
        }
        if (request.size() + data.length > TextKeys.MAX_BYTES) {
            throw new MalformedException("a text request is longer than 64 KiB");
        }
        request.writeBytes(data);
        if (!header.isSet(Pdu.CONTINUE) && !unsent.hasRemaining()) {
            unsent = ByteBuffer.wrap(
                    answer(TextKeys.parse(request.toByteArray())).getBytes(UTF_8));
            request.reset();
        }
        ByteBuffer part = unsent.slice(
                unsent.position(),
                Math.min(unsent.remaining(), Math.min(login.parameters().sendLimit(), LoginPdu.MAX_DATA)));
        unsent.position(unsent.position() + part.limit());
        boolean last = header.isSet(Pdu.FINAL) && !unsent.hasRemaining();
        mover.send(
                Pdu.of(Pdu.TEXT_RESPONSE, header.taskTag())
                        .withLun(header.lun())
                        .with(Pdu.FINAL, last)
                        .with(Pdu.CONTINUE, unsent.hasRemaining())
                        .with(Word.TRANSFER_TAG, last ? Pdu.NO_TAG : CONTINUATION_TAG),
                part);
    }

    private String answer(Map<String, String> keys) {
        StringBuilder answer = new StringBuilder();
        keys.forEach((key, value) -> answer.append(
                switch (key) {
                    case TextKeys.SEND_TARGETS -> sendTargets(value);
                    // These keys may be declared again at any time. The target keeps using the segment length from the
                    // login, so it rejects a smaller one.
                    case TextKeys.INITIATOR_ALIAS -> "";
                    case TextKeys.MAX_RECEIVE_SEGMENT ->
                        TextKeys.number(value) >= login.parameters().sendLimit()
                                ? ""
                                : TextKeys.pair(key, TextKeys.REJECT);
                    default -> TextKeys.pair(key, TextKeys.NOT_UNDERSTOOD);
                }));
        return answer.toString();
    }

    private String sendTargets(String which) {
        String portals = service.portalsFor(mover).stream()
                .map(portal ->
                        TextKeys.pair(TextKeys.TARGET_ADDRESS, Addresses.format(portal) + "," + service.portalGroup()))
                .collect(Collectors.joining());
        Destination own = login.target();
        if (which.isEmpty()) {
            return own == null ? "" : TextKeys.pair(TextKeys.TARGET_NAME, own.name()) + portals;
        }
        // Lane aliases are left out, because initiators log in to every target that they discover and would treat the
        // aliases as more paths.
        return Access.visibleTo(service.core().exports().catalog(), login.initiator()).keySet().stream()
                .filter(target -> which.equals("All") || target.equals(Names.fold(which)))
                .map(target -> TextKeys.pair(TextKeys.TARGET_NAME, target) + portals)
                .collect(Collectors.joining());
    }
}
