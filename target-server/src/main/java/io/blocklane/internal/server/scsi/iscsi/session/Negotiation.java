package io.blocklane.internal.server.scsi.iscsi.session;

import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.iscsi.LoginPdu;
import io.blocklane.internal.proto.iscsi.SessionParameters;
import io.blocklane.internal.proto.iscsi.TextKeys;
import io.blocklane.internal.server.volume.Volume;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Answers the operational keys that an initiator offers, each by its rule in RFC 7143 or RFC 7145. */
public final class Negotiation {
    public static final int TCP_FIRST_BURST = 128 * 1024;
    /**
     * The first burst length over iSER. It is also the most data that any iSER PDU may carry, because every receive
     * buffer has to be that large.
     */
    public static final int RDMA_FIRST_BURST = LoginPdu.MAX_DATA;

    static final int TCP_RECEIVE_LIMIT = 256 * 1024;

    private static final int MAX_SECONDS = 3600;
    private static final int MAX_ERROR_RECOVERY_LEVEL = 2;
    private static final int MAX_PROTOCOL_LEVEL = 31;
    private static final Set<String> DECLARATIONS = Set.of(
            TextKeys.INITIATOR_NAME,
            TextKeys.TARGET_NAME,
            TextKeys.SESSION_TYPE,
            TextKeys.MAX_RECEIVE_SEGMENT,
            TextKeys.INITIATOR_ALIAS,
            "MaxOutstandingUnexpectedPDUs",
            "MaxAHSLength",
            "iSERHelloRequired");

    /** The keys that RFC 7143 marks "leading only", and that {@link SessionParameters} depends on. */
    private static final Set<String> SESSION_WIDE = Set.of(
            TextKeys.INITIAL_R2T,
            TextKeys.IMMEDIATE_DATA,
            TextKeys.MAX_BURST,
            TextKeys.FIRST_BURST,
            TextKeys.RDMA_EXTENSIONS);
    /** RFC 7143 reserves these values for answering a key, so they get no answer in turn. */
    private static final Set<String> ANSWERS = Set.of(TextKeys.NOT_UNDERSTOOD, TextKeys.IRRELEVANT, TextKeys.REJECT);

    private final boolean rdma;
    private final Map<String, String> offered = new HashMap<>();
    private final Map<String, String> agreed = new HashMap<>();

    Negotiation(boolean rdma) {
        this.rdma = rdma;
    }

    Map<String, String> answer(Map<String, String> offers) throws MalformedException {
        for (Map.Entry<String, String> offer : offers.entrySet()) {
            String earlier = offered.put(offer.getKey(), offer.getValue());
            // Some initiators repeat their declarations in every stage.
            if (earlier != null && !(DECLARATIONS.contains(offer.getKey()) && earlier.equals(offer.getValue()))) {
                throw new MalformedException("it negotiated " + offer.getKey() + " twice");
            }
        }
        if (offers.containsKey(TextKeys.MAX_RECEIVE_SEGMENT)
                && TextKeys.REJECT.equals(length(offers.get(TextKeys.MAX_RECEIVE_SEGMENT), Integer.MAX_VALUE))) {
            throw new MalformedException(TextKeys.MAX_RECEIVE_SEGMENT + " is not from 512 to 16777215");
        }
        Map<String, String> answers = new LinkedHashMap<>();
        offers.forEach((key, value) -> {
            if (!DECLARATIONS.contains(key) && !ANSWERS.contains(value)) {
                answers.put(key, answer(key, value));
            }
        });
        agreed.putAll(answers);
        return answers;
    }

    private String answer(String key, String offer) {
        return switch (key) {
            // No digests over RDMA, which has checksums of its own.
            case TextKeys.HEADER_DIGEST, TextKeys.DATA_DIGEST ->
                rdma ? firstOf(offer, TextKeys.NONE) : firstOf(offer, TextKeys.NONE, TextKeys.CRC32C_DIGEST);
            // Over RDMA, fetching data is cheaper than keeping receives posted for Data-Out PDUs.
            case TextKeys.INITIAL_R2T -> either(offer, rdma);
            case TextKeys.IMMEDIATE_DATA -> both(offer, true);
            case TextKeys.RDMA_EXTENSIONS -> both(offer, rdma);
            case "DataPDUInOrder", "DataSequenceInOrder" -> either(offer, true);
            case "IFMarker", "OFMarker", "TaggedBufferForSolicitedDataOnly" -> both(offer, false);
            case "IFMarkInt", "OFMarkInt", TextKeys.SEND_TARGETS -> TextKeys.REJECT;
            case TextKeys.MAX_BURST -> length(offer, Volume.MAX_TRANSFER);
            case TextKeys.FIRST_BURST ->
                length(
                        offer,
                        Math.min(
                                rdma ? RDMA_FIRST_BURST : TCP_FIRST_BURST,
                                SessionParameters.of(offered, null).maxBurst()));
            case TextKeys.TARGET_RECEIVE_SEGMENT, TextKeys.INITIATOR_RECEIVE_SEGMENT ->
                rdma ? length(offer, RDMA_FIRST_BURST) : TextKeys.IRRELEVANT;
            case "MaxConnections", "MaxOutstandingR2T" -> lower(offer, 1, Character.MAX_VALUE, 1);
            case "ErrorRecoveryLevel" -> lower(offer, 0, MAX_ERROR_RECOVERY_LEVEL, 0);
            case "DefaultTime2Retain" -> lower(offer, 0, MAX_SECONDS, 0);
            // The higher value wins, and the target needs no wait, so any valid offer is accepted.
            case "DefaultTime2Wait" -> lower(offer, 0, MAX_SECONDS, MAX_SECONDS);
            case "iSCSIProtocolLevel" -> lower(offer, 0, MAX_PROTOCOL_LEVEL, 1);
            case "TaskReporting" -> firstOf(offer, "RFC3720");
            default -> TextKeys.NOT_UNDERSTOOD;
        };
    }

    private static String firstOf(String offer, String... supported) {
        return TextKeys.list(offer).stream()
                .filter(List.of(supported)::contains)
                .findFirst()
                .orElse(TextKeys.REJECT);
    }

    private static String either(String offer, boolean ours) {
        return isBoolean(offer) ? (ours ? TextKeys.YES : offer) : TextKeys.REJECT;
    }

    private static String both(String offer, boolean ours) {
        return isBoolean(offer) ? (ours ? offer : TextKeys.NO) : TextKeys.REJECT;
    }

    private static boolean isBoolean(String value) {
        return value.equals(TextKeys.YES) || value.equals(TextKeys.NO);
    }

    private static String length(String offer, int ours) {
        return lower(offer, SessionParameters.MIN_LENGTH, SessionParameters.MAX_LENGTH, ours);
    }

    private static String lower(String offer, int min, int max, int ours) {
        long number = TextKeys.number(offer);
        return number < min || number > max ? TextKeys.REJECT : Long.toString(Math.min(number, ours));
    }

    Map<String, String> sessionWide() {
        Map<String, String> values = new HashMap<>(agreed);
        values.keySet().retainAll(SESSION_WIDE);
        return values;
    }

    /** Adopts the session-wide keys, for a connection that replaces another in its session. */
    void inherit(Map<String, String> sessionWide) {
        agreed.putAll(sessionWide);
    }

    boolean agreedOnRdma() {
        return TextKeys.YES.equals(agreed.get(TextKeys.RDMA_EXTENSIONS));
    }

    SessionParameters result() {
        return SessionParameters.of(
                agreed,
                agreedOnRdma()
                        ? agreed.get(TextKeys.INITIATOR_RECEIVE_SEGMENT)
                        : offered.get(TextKeys.MAX_RECEIVE_SEGMENT));
    }
}
