package io.blocklane.internal.csi.common;

import io.vertx.grpc.common.GrpcStatus;

/** Ends a call with a gRPC status. Kubernetes shows the message to the user, and decides by the status whether to retry. */
public final class CsiException extends RuntimeException {
    private static final int MAX_SHOWN = 200;

    private final GrpcStatus status;

    public CsiException(GrpcStatus status, String message) {
        super(message);
        this.status = status;
    }

    public static CsiException invalid(String message) {
        return new CsiException(GrpcStatus.INVALID_ARGUMENT, message);
    }

    public static CsiException notFound(String message) {
        return new CsiException(GrpcStatus.NOT_FOUND, message);
    }

    public static CsiException precondition(String message) {
        return new CsiException(GrpcStatus.FAILED_PRECONDITION, message);
    }

    public static String required(String value, String what) {
        if (value.isEmpty()) {
            throw invalid(what + " is missing");
        }
        return value;
    }

    /** Makes text from a request safe for one line of a message or a log. */
    public static String quote(String text) {
        return "'" + (text.length() > MAX_SHOWN ? text.substring(0, MAX_SHOWN) + "..." : text).replaceAll("[^ -~]", "?")
                + "'";
    }

    public GrpcStatus status() {
        return status;
    }
}
