package io.blocklane.internal.server.catalog;

/** A change that the catalog refuses. The message is for the administrator. */
public final class CatalogException extends RuntimeException {
    public enum Kind {
        INVALID,
        NOT_FOUND,
        /** The request reaches beyond its token's scope. */
        FORBIDDEN,
        CONFLICT,
        /** A conflict that the same request with {@code force} overrides. Each front end says so in its own words. */
        NEEDS_FORCE
    }

    private final Kind kind;

    private CatalogException(Kind kind, String message) {
        super(message);
        this.kind = kind;
    }

    public static CatalogException invalid(String message) {
        return new CatalogException(Kind.INVALID, message);
    }

    public static CatalogException notFound(String message) {
        return new CatalogException(Kind.NOT_FOUND, message);
    }

    public static CatalogException forbidden(String message) {
        return new CatalogException(Kind.FORBIDDEN, message);
    }

    public static CatalogException conflict(String message) {
        return new CatalogException(Kind.CONFLICT, message);
    }

    public static CatalogException needsForce(String message) {
        return new CatalogException(Kind.NEEDS_FORCE, message);
    }

    public Kind kind() {
        return kind;
    }
}
