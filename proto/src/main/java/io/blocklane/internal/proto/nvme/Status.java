package io.blocklane.internal.proto.nvme;

import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/** The statuses that Blocklane sends or acts on (Base, 3.3.3.2.1). A code has its type in bits 10 to 8. */
public enum Status {
    SUCCESS(0x000, Retry.ALLOWED),
    INVALID_OPCODE(0x001, Retry.NEVER),
    INVALID_FIELD(0x002, Retry.NEVER),
    INTERNAL_ERROR(0x006, Retry.ALLOWED),
    ABORT_REQUESTED(0x007, Retry.ALLOWED),
    ABORTED_BY_QUEUE_DELETION(0x008, Retry.ALLOWED),
    FAILED_FUSED_COMMAND(0x009, Retry.NEVER),
    MISSING_FUSED_COMMAND(0x00A, Retry.NEVER),
    INVALID_NAMESPACE(0x00B, Retry.NEVER),
    COMMAND_SEQUENCE_ERROR(0x00C, Retry.NEVER),
    INVALID_DATA_LENGTH(0x00F, Retry.NEVER),
    INVALID_SGL_TYPE(0x011, Retry.NEVER),
    ATOMIC_WRITE_UNIT_EXCEEDED(0x014, Retry.NEVER),
    INVALID_SGL_OFFSET(0x016, Retry.NEVER),
    INCONSISTENT_HOST_ID_FORMAT(0x018, Retry.NEVER),
    ABORTED_BY_PREEMPTION(0x01B, Retry.ALLOWED),
    NAMESPACE_WRITE_PROTECTED(0x020, Retry.NEVER),
    TRANSIENT_TRANSPORT_ERROR(0x022, Retry.ALLOWED),
    LBA_OUT_OF_RANGE(0x080, Retry.NEVER),
    CAPACITY_EXCEEDED(0x081, Retry.NEVER),
    /** The namespace will be ready soon. */
    NAMESPACE_NOT_READY(0x082, Retry.AFTER_DELAY),
    /** The same code, for a namespace that needs an administrator's help. */
    NAMESPACE_UNAVAILABLE(0x082, Retry.NEVER),
    RESERVATION_CONFLICT(0x083, Retry.NEVER),
    EVENT_REQUEST_LIMIT_EXCEEDED(0x105, Retry.NEVER),
    INVALID_LOG_PAGE(0x109, Retry.NEVER),
    FEATURE_NOT_SAVEABLE(0x10D, Retry.NEVER),
    FEATURE_NOT_CHANGEABLE(0x10E, Retry.NEVER),
    INCOMPATIBLE_CONNECT_FORMAT(0x180, Retry.NEVER),
    CONTROLLER_BUSY(0x181, Retry.ALLOWED),
    INVALID_CONNECT_PARAMETERS(0x182, Retry.NEVER),
    /** The same code, for an I/O queue whose controller has gone. The host has to start again with a new one. */
    CONTROLLER_GONE(0x182, Retry.ALLOWED),
    HOST_NOT_ALLOWED(0x184, Retry.NEVER),
    AUTHENTICATION_REQUIRED(0x191, Retry.NEVER),
    UNRECOVERED_READ_ERROR(0x281, Retry.NEVER),
    COMPARE_FAILURE(0x285, Retry.NEVER),
    INTERNAL_PATH_ERROR(0x300, Retry.ALLOWED),
    ANA_PERSISTENT_LOSS(0x301, Retry.ALLOWED),
    ANA_INACCESSIBLE(0x302, Retry.ALLOWED),
    ANA_TRANSITION(0x303, Retry.ALLOWED);

    private static final int CODE_MASK = 0x7FF;

    private enum Retry {
        ALLOWED(0),
        /** After the first of the delays that Identify Controller lists. */
        AFTER_DELAY(0x0800),
        NEVER(0x4000);

        final int bits;

        Retry(int bits) {
            this.bits = bits;
        }
    }

    private final int field;

    Status(int code, Retry retry) {
        field = code | retry.bits;
    }

    /** The value for {@link Cqe#STATUS}. */
    public int field() {
        return field;
    }

    /** Whether a value of {@link Cqe#STATUS} has this status's code, whatever it says about retries. */
    public boolean matches(int statusField) {
        return (statusField & CODE_MASK) == (field & CODE_MASK);
    }

    public static boolean allowsRetry(int statusField) {
        return (statusField & Retry.NEVER.bits) == 0;
    }

    /** Finds the first status with the code of a value of {@link Cqe#STATUS}. */
    public static Optional<Status> of(int statusField) {
        return Stream.of(values()).filter(status -> status.matches(statusField)).findFirst();
    }

    public static String describe(int statusField) {
        return of(statusField)
                        .map(status -> status.name().toLowerCase(Locale.ROOT).replace('_', ' ') + ", ")
                        .orElse("")
                + "NVMe status 0x%03x".formatted(statusField & CODE_MASK);
    }
}
