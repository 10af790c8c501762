package io.blocklane.client.internal;

import io.blocklane.client.internal.srp.SrpSession;
import io.blocklane.internal.verbs.Fabric;
import io.blocklane.internal.verbs.rdmacore.RdmaCore;
import java.io.IOException;
import java.time.Duration;

/** Opens the session that a URI asks for. */
public record Sessions(Rdma rdma) {
    public static final Sessions SYSTEM = new Sessions(RdmaCore::open);

    public interface Rdma {
        Fabric open() throws IOException;
    }

    public Session connect(TargetUri target, Identity identity, Duration timeout) throws IOException {
        return switch (target.transport()) {
            case SRP -> SrpSession.connect(rdma.open(), target, identity, timeout);
        };
    }
}
