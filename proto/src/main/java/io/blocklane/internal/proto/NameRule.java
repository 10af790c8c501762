package io.blocklane.internal.proto;

/** The names of volumes, snapshots, hosts and the like, in lower case. They become parts of IQNs and NQNs. */
public final class NameRule {
    public static final int MAX_LENGTH = 63;
    public static final String FORM = "[a-z0-9][a-z0-9._-]{0," + (MAX_LENGTH - 1) + "}";

    private NameRule() {}
}
