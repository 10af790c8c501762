package io.blocklane.internal.proto.iscsi;

import java.util.Locale;
import java.util.stream.Stream;

/** Why a login failed: the Status-Class and Status-Detail of a Login Response (RFC 7143). */
public enum LoginStatus {
    TARGET_MOVED_TEMPORARILY(0x0101),
    TARGET_MOVED_PERMANENTLY(0x0102),
    INITIATOR_ERROR(0x0200),
    AUTHENTICATION_FAILED(0x0201),
    ACCESS_DENIED(0x0202),
    NO_SUCH_TARGET(0x0203),
    UNSUPPORTED_VERSION(0x0205),
    TOO_MANY_CONNECTIONS(0x0206),
    MISSING_PARAMETER(0x0207),
    SESSION_TYPE_NOT_SUPPORTED(0x0209),
    NO_SUCH_SESSION(0x020A),
    INVALID_DURING_LOGIN(0x020B),
    SERVICE_UNAVAILABLE(0x0301),
    OUT_OF_RESOURCES(0x0302);

    private static final int TARGET_ERROR_CLASS = 3;

    private final int code;

    LoginStatus(int code) {
        this.code = code;
    }

    public int code() {
        return code;
    }

    /** Whether the status blames the target, and so invites the initiator to try again. */
    public static boolean isTargetError(int code) {
        return code >> Byte.SIZE == TARGET_ERROR_CLASS;
    }

    public static String describe(int code) {
        return Stream.of(values())
                .filter(status -> status.code == code)
                .findAny()
                .map(status -> status.name().toLowerCase(Locale.ROOT).replace('_', ' '))
                .orElse(String.format("status 0x%04x", code));
    }
}
