package io.blocklane.internal.server.scsi;

import java.util.Locale;

/** How a connection's commands and data travel. */
public enum Transport {
    SRP(TargetPort.SRP),
    ISER(TargetPort.ISCSI),
    /** Over TCP. */
    ISCSI(TargetPort.ISCSI);

    private final TargetPort port;

    Transport(TargetPort port) {
        this.port = port;
    }

    TargetPort port() {
        return port;
    }

    /** That of its URIs, and its name in the API and the metrics. */
    public String scheme() {
        return name().toLowerCase(Locale.ROOT);
    }
}
