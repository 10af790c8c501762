package io.blocklane.internal.server.export;

import java.util.Locale;

/** How a connection's commands and data travel. */
public enum Transport {
    SRP,
    ISER,
    /** iSCSI over TCP. */
    ISCSI;

    /** The transport's URI scheme, which is also its name in the API and the metrics. */
    public String scheme() {
        return name().toLowerCase(Locale.ROOT);
    }
}
