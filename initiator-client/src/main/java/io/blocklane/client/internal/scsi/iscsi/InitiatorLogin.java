package io.blocklane.client.internal.scsi.iscsi;

import io.blocklane.client.internal.session.Identity;
import io.blocklane.client.internal.session.Login;
import io.blocklane.client.internal.session.RefusedException;
import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.iscsi.Chap;
import io.blocklane.internal.proto.iscsi.ChapCredentials;
import io.blocklane.internal.proto.iscsi.LoginPdu;
import io.blocklane.internal.proto.iscsi.LoginStatus;
import io.blocklane.internal.proto.iscsi.Pdu;
import io.blocklane.internal.proto.iscsi.SessionParameters;
import io.blocklane.internal.proto.iscsi.TextKeys;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The initiator's side of the login phase. */
final class InitiatorLogin {
    /** The largest data segment that the initiator receives or sends in one PDU over TCP. */
    static final int MAX_SEGMENT = 256 * 1024;

    private static final int MAX_BURST = 1 << 20;
    private static final int MAX_ROUNDS = 16;
    /** The type bits of an ISID in the random format. */
    private static final long RANDOM_ISID = 0x80L << 40;

    private static final long ISID_QUALIFIER = (1L << 40) - 1;

    private static final Set<String> DECLARATIONS = Set.of(
            TextKeys.PORTAL_GROUP,
            TextKeys.TARGET_ADDRESS,
            TextKeys.MAX_RECEIVE_SEGMENT,
            "TargetAlias",
            "MaxOutstandingUnexpectedPDUs");

    @SuppressWarnings("ArrayRecordComponent") // Responses are never compared.
    record Response(Pdu header, byte[] text) {}

    interface Exchange {
        Response send(Pdu request, ByteBuffer text) throws IOException;
    }

    private final Exchange exchange;
    private final Login login;
    private final Identity identity;
    private int stage = LoginPdu.SECURITY;
    private String portalGroup = "";

    InitiatorLogin(Exchange exchange, Login login) {
        this.exchange = exchange;
        this.login = login;
        identity = login.settings().identity();
    }

    String portalGroup() {
        return portalGroup;
    }

    private boolean isDiscovery() {
        return login.uri().target().isEmpty();
    }

    SessionParameters run(boolean rdma, boolean digests) throws IOException {
        authenticate();
        Map<String, String> offers = isDiscovery()
                ? Map.of(TextKeys.MAX_RECEIVE_SEGMENT, Integer.toString(LoginPdu.MAX_DATA))
                : offers(rdma, digests);
        Map<String, String> agreed = new HashMap<>();
        Map<String, String> next = offers;
        for (int round = 0; stage != LoginPdu.FULL_FEATURE; round++) {
            if (round == MAX_ROUNDS) {
                throw new MalformedException("the target does not finish the login");
            }
            Map<String, String> answers = send(next, true);
            agreed.putAll(answers);
            next = new LinkedHashMap<>();
            for (String key : answers.keySet()) {
                if (!offers.containsKey(key) && !DECLARATIONS.contains(key)) {
                    next.put(key, TextKeys.NOT_UNDERSTOOD);
                }
            }
        }
        if (digests
                && !rdma
                && !isDiscovery()
                && !Stream.of(TextKeys.HEADER_DIGEST, TextKeys.DATA_DIGEST)
                        .map(agreed::get)
                        .allMatch(TextKeys.CRC32C_DIGEST::equals)) {
            throw refusal("it does not agree to digests");
        }
        if (rdma && !isDiscovery() && !TextKeys.YES.equals(agreed.get(TextKeys.RDMA_EXTENSIONS))) {
            throw new IOException("the target did not agree to iSER");
        }
        return SessionParameters.of(
                agreed, agreed.get(rdma ? TextKeys.TARGET_RECEIVE_SEGMENT : TextKeys.MAX_RECEIVE_SEGMENT));
    }

    private void authenticate() throws IOException {
        ChapCredentials chap = identity.chap();
        Map<String, String> keys = new LinkedHashMap<>();
        keys.put(TextKeys.INITIATOR_NAME, identity.name());
        keys.put(TextKeys.SESSION_TYPE, isDiscovery() ? "Discovery" : "Normal");
        if (!isDiscovery()) {
            keys.put(TextKeys.TARGET_NAME, login.targetName());
        }
        // With mutual CHAP, do not offer None: an impostor could choose it to skip authentication.
        keys.put(
                TextKeys.AUTH_METHOD,
                chap == null
                        ? TextKeys.NONE
                        : chap.mutualSecret() == null ? Chap.METHOD + "," + TextKeys.NONE : Chap.METHOD);
        Map<String, String> first = send(keys, chap == null);
        portalGroup = first.getOrDefault(TextKeys.PORTAL_GROUP, "");
        String method = first.get(TextKeys.AUTH_METHOD);
        if (chap != null && Chap.METHOD.equals(method)) {
            proveWith(chap);
        } else if (chap != null && chap.mutualSecret() != null) {
            throw refusal("it does not do mutual CHAP");
        }
        for (int round = 0; stage == LoginPdu.SECURITY; round++) {
            if (round == MAX_ROUNDS) {
                throw refusal("it wants authentication that we cannot give");
            }
            send(Map.of(), true);
        }
    }

    private void proveWith(ChapCredentials chap) throws IOException {
        Map<String, String> challenge = send(
                Map.of(
                        Chap.ALGORITHM,
                        Stream.of(Chap.values()).map(Chap::number).collect(Collectors.joining(","))),
                false);
        Chap algorithm = Chap.of(challenge.getOrDefault(Chap.ALGORITHM, ""))
                .orElseThrow(() -> refusal("it has no CHAP algorithm that we have"));
        Map<String, String> keys = algorithm.answer(challenge, chap.user(), chap.secret());
        Map<String, String> ours = algorithm.challenge();
        if (chap.mutualSecret() != null) {
            keys.putAll(ours);
        }
        Map<String, String> answer = send(keys, true);
        if (chap.mutualUser() != null
                && chap.mutualSecret() != null
                && !algorithm.isAnswered(ours, answer, chap.mutualUser(), chap.mutualSecret())) {
            throw new RefusedException(
                    login.targetName() + " failed mutual CHAP: its user or secret is not the one expected");
        }
    }

    /** Offers every key that affects data transfer, so that the target has no reason to offer one itself. */
    private static Map<String, String> offers(boolean rdma, boolean digests) {
        Map<String, String> keys = new LinkedHashMap<>();
        String digest =
                rdma ? TextKeys.NONE : digests ? TextKeys.CRC32C_DIGEST : TextKeys.NONE + "," + TextKeys.CRC32C_DIGEST;
        keys.put(TextKeys.HEADER_DIGEST, digest);
        keys.put(TextKeys.DATA_DIGEST, digest);
        keys.put(TextKeys.INITIAL_R2T, rdma ? TextKeys.YES : TextKeys.NO);
        keys.put(TextKeys.IMMEDIATE_DATA, TextKeys.YES);
        keys.put(TextKeys.MAX_BURST, Integer.toString(MAX_BURST));
        keys.put(TextKeys.FIRST_BURST, Integer.toString(MAX_SEGMENT));
        List.of("DefaultTime2Wait", "DefaultTime2Retain", "ErrorRecoveryLevel").forEach(key -> keys.put(key, "0"));
        List.of("MaxOutstandingR2T", "MaxConnections").forEach(key -> keys.put(key, "1"));
        List.of("DataPDUInOrder", "DataSequenceInOrder").forEach(key -> keys.put(key, TextKeys.YES));
        List.of("IFMarker", "OFMarker").forEach(key -> keys.put(key, TextKeys.NO));
        if (rdma) {
            keys.put(TextKeys.RDMA_EXTENSIONS, TextKeys.YES);
            keys.put(TextKeys.INITIATOR_RECEIVE_SEGMENT, Integer.toString(LoginPdu.MAX_DATA));
            keys.put(TextKeys.TARGET_RECEIVE_SEGMENT, Integer.toString(LoginPdu.MAX_DATA));
        } else {
            keys.put(TextKeys.MAX_RECEIVE_SEGMENT, Integer.toString(MAX_SEGMENT));
        }
        return keys;
    }

    private Map<String, String> send(Map<String, String> keys, boolean transit) throws IOException {
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        Response response = send(TextKeys.encode(keys), transit);
        for (int part = 0; ; part++) {
            text.writeBytes(response.text());
            if (!response.header().isSet(Pdu.CONTINUE)) {
                break;
            }
            if (part == MAX_ROUNDS) {
                throw new MalformedException("the target's login text does not end");
            }
            response = send(ByteBuffer.allocate(0), false);
        }
        if (response.header().isSet(Pdu.FINAL)) {
            stage = response.header().getInt(LoginPdu.NEXT_STAGE);
        }
        return TextKeys.parse(text.toByteArray());
    }

    private Response send(ByteBuffer text, boolean transit) throws IOException {
        if (text.remaining() > LoginPdu.MAX_DATA) {
            throw new MalformedException("the target offered more keys than one request can answer");
        }
        Response response = exchange.send(
                Pdu.of(Pdu.LOGIN, 0)
                        .with(Pdu.IMMEDIATE, true)
                        .with(Pdu.FINAL, transit)
                        .with(LoginPdu.CURRENT_STAGE, stage)
                        .with(
                                LoginPdu.NEXT_STAGE,
                                !transit
                                        ? 0
                                        : stage == LoginPdu.SECURITY ? LoginPdu.OPERATIONAL : LoginPdu.FULL_FEATURE)
                        .with(LoginPdu.ISID, RANDOM_ISID | (login.portNumber() & ISID_QUALIFIER)),
                text);
        if (response.header().isSet(LoginPdu.STATUS)) {
            int status = response.header().getInt(LoginPdu.STATUS);
            throw login.refusal(LoginStatus.describe(status), LoginStatus.isTargetError(status));
        }
        return response;
    }

    private IOException refusal(String reason) {
        return login.refusal(reason, false);
    }
}
