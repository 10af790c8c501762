package io.blocklane.internal.server.cluster.node;

import io.blocklane.internal.server.catalog.Names;
import java.security.cert.CertificateException;
import java.util.Objects;

/** Turns the exceptions of Ratis, gRPC and Netty into readable log messages. */
public final class Failures {
    private Failures() {}

    /**
     * Returns the message of the innermost cause. The search stops at a certificate error, which says more than its own
     * cause.
     */
    public static String rootCause(Throwable failure) {
        Throwable cause = failure;
        while (cause.getCause() != null && !(cause instanceof CertificateException)) {
            cause = cause.getCause();
        }
        // Strip the system call and the errno that Netty puts before the message.
        return Names.plain(Objects.requireNonNullElse(cause.getMessage(), cause.toString())
                .replaceFirst("^\\w+\\(\\.\\.\\) failed[^:]*: ", ""));
    }
}
