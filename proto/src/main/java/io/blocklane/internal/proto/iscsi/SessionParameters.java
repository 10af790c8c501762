package io.blocklane.internal.proto.iscsi;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The operational parameters that a login has negotiated (RFC 7143).
 *
 * @param sendLimit the longest data segment that the peer accepts in one PDU
 */
public record SessionParameters(
        boolean headerDigest,
        boolean dataDigest,
        boolean initialR2t,
        boolean immediateData,
        int firstBurst,
        int maxBurst,
        int sendLimit) {
    public static final int MIN_LENGTH = 512;
    public static final int MAX_LENGTH = (1 << 24) - 1;
    private static final int DEFAULT_MAX_BURST = 262_144;

    private static final int DEFAULT_FIRST_BURST = 65_536;

    public static final SessionParameters DEFAULTS = of(Map.of(), null);

    /**
     * Builds the parameters from the agreed value of each key. A key that is missing or was rejected keeps its default.
     */
    public static SessionParameters of(Map<String, String> agreed, @Nullable String sendLimit) {
        int maxBurst = length(agreed.get(TextKeys.MAX_BURST), DEFAULT_MAX_BURST);
        return new SessionParameters(
                TextKeys.CRC32C_DIGEST.equals(agreed.get(TextKeys.HEADER_DIGEST)),
                TextKeys.CRC32C_DIGEST.equals(agreed.get(TextKeys.DATA_DIGEST)),
                !TextKeys.NO.equals(agreed.get(TextKeys.INITIAL_R2T)),
                !TextKeys.NO.equals(agreed.get(TextKeys.IMMEDIATE_DATA)),
                Math.min(maxBurst, length(agreed.get(TextKeys.FIRST_BURST), DEFAULT_FIRST_BURST)),
                maxBurst,
                length(sendLimit, LoginPdu.MAX_DATA));
    }

    private static int length(@Nullable String value, int standard) {
        long length = value == null ? -1 : TextKeys.number(value);
        return length < MIN_LENGTH || length > MAX_LENGTH ? standard : (int) length;
    }
}
