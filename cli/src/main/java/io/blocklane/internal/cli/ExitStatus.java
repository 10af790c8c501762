package io.blocklane.internal.cli;

import io.blocklane.internal.api.ApiException;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.config.ConfigException;
import java.io.IOException;

/** The command's exit statuses. Scripts depend on these values. */
final class ExitStatus {
    static final int FAILED = 1;
    static final int USAGE = 2;
    static final int NOT_FOUND = 3;
    static final int CONFLICT = 4;
    static final int UNREACHABLE = 5;
    static final int UNAUTHORIZED = 6;
    static final int FORBIDDEN = 7;
    static final int BAD_CONFIGURATION = 8;

    private ExitStatus() {}

    static int of(Exception cause) {
        if (cause instanceof Failure failure) {
            return failure.status;
        }
        if (cause instanceof ApiException failure) {
            return switch (failure.reason()) {
                case UNREACHABLE -> UNREACHABLE;
                case UNAUTHORIZED -> UNAUTHORIZED;
                case FORBIDDEN -> FORBIDDEN;
                case INVALID_REQUEST -> USAGE;
                case NOT_FOUND -> NOT_FOUND;
                case CONFLICT -> CONFLICT;
                case FAILED -> FAILED;
            };
        }
        if (cause instanceof CatalogException refusal && refusal.kind() == CatalogException.Kind.NOT_FOUND) {
            return NOT_FOUND;
        }
        if (cause instanceof ConfigException) {
            return BAD_CONFIGURATION;
        }
        return cause instanceof IllegalArgumentException ? USAGE : FAILED;
    }

    static final class Failure extends IOException {
        private final int status;

        Failure(int status, String message) {
            super(message);
            this.status = status;
        }
    }
}
