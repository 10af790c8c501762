package io.blocklane.internal.server.cluster.node;

import io.blocklane.internal.server.catalog.Names;
import java.security.cert.CertificateException;
import java.util.Objects;

/** Turns the exceptions of Ratis, gRPC and Netty into words for the log. */
public final class Failures {
    private Failures() {}

    /** A certificate's fault says more than what lies under it. */
    public static String rootCause(Throwable failure) {
        Throwable cause = failure;
        while (cause.getCause() != null && !(cause instanceof CertificateException)) {
            cause = cause.getCause();
        }
        // Netty puts the system call and its errno first.
        return Names.plain(Objects.requireNonNullElse(cause.getMessage(), cause.toString())
                .replaceFirst("^\\w+\\(\\.\\.\\) failed[^:]*: ", ""));
    }
}
