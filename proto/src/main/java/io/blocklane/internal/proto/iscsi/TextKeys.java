package io.blocklane.internal.proto.iscsi;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blocklane.internal.proto.MalformedException;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** The {@code key=value} text of login and text requests (RFC 7143). */
public final class TextKeys {
    public static final int MAX_BYTES = 64 * 1024;

    public static final String INITIATOR_NAME = "InitiatorName";
    public static final String INITIATOR_ALIAS = "InitiatorAlias";
    public static final String TARGET_NAME = "TargetName";
    public static final String TARGET_ADDRESS = "TargetAddress";
    public static final String PORTAL_GROUP = "TargetPortalGroupTag";
    public static final String SESSION_TYPE = "SessionType";
    public static final String SEND_TARGETS = "SendTargets";
    public static final String AUTH_METHOD = "AuthMethod";
    public static final String HEADER_DIGEST = "HeaderDigest";
    public static final String DATA_DIGEST = "DataDigest";
    public static final String INITIAL_R2T = "InitialR2T";
    public static final String IMMEDIATE_DATA = "ImmediateData";
    public static final String MAX_RECEIVE_SEGMENT = "MaxRecvDataSegmentLength";
    public static final String MAX_BURST = "MaxBurstLength";
    public static final String FIRST_BURST = "FirstBurstLength";
    public static final String RDMA_EXTENSIONS = "RDMAExtensions";
    public static final String TARGET_RECEIVE_SEGMENT = "TargetRecvDataSegmentLength";
    public static final String INITIATOR_RECEIVE_SEGMENT = "InitiatorRecvDataSegmentLength";

    public static final String YES = "Yes";
    public static final String NO = "No";
    public static final String NONE = "None";
    public static final String CRC32C_DIGEST = "CRC32C";
    public static final String REJECT = "Reject";
    public static final String IRRELEVANT = "Irrelevant";
    public static final String NOT_UNDERSTOOD = "NotUnderstood";

    private static final Pattern KEY = Pattern.compile("[\\w.+@#-]{1,63}");
    private static final Pattern NUMBER = Pattern.compile("(\\d{1,10})|0[xX](\\p{XDigit}{1,8})");

    private TextKeys() {}

    /**
     * Returns the keys in the order in which they were sent. Error messages quote no value, because a value may be
     * secret.
     */
    public static Map<String, String> parse(byte[] text) throws MalformedException {
        Map<String, String> keys = new LinkedHashMap<>();
        for (String pair : new String(text, UTF_8).split("\0", -1)) {
            if (pair.isEmpty()) {
                continue;
            }
            String key = pair.substring(0, Math.max(0, pair.indexOf('=')));
            if (!KEY.matcher(key).matches()) {
                throw new MalformedException("its text is not a list of key=value");
            }
            if (keys.put(key, pair.substring(key.length() + 1)) != null) {
                throw new MalformedException("it sent the key " + key + " twice");
            }
        }
        return keys;
    }

    public static String pair(String key, String value) {
        return key + "=" + value + "\0";
    }

    public static ByteBuffer encode(Map<String, String> keys) {
        return ByteBuffer.wrap(keys.entrySet().stream()
                .map(entry -> pair(entry.getKey(), entry.getValue()))
                .collect(Collectors.joining())
                .getBytes(UTF_8));
    }

    /** Parses a decimal or hexadecimal number. Returns -1 for anything else. */
    public static long number(String value) {
        Matcher number = NUMBER.matcher(value);
        if (!number.matches()) {
            return -1;
        }
        return number.group(1) == null
                ? HexFormat.fromHexDigitsToLong(number.group(2))
                : Long.parseLong(number.group(1));
    }

    public static List<String> list(String value) {
        return List.of(value.split(",", -1));
    }
}
