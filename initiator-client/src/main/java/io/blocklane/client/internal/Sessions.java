package io.blocklane.client.internal;

import io.blocklane.client.internal.iscsi.IscsiInitiator;
import io.blocklane.client.internal.iscsi.IserWire;
import io.blocklane.client.internal.iscsi.TcpWire;
import io.blocklane.client.internal.srp.SrpSession;
import io.blocklane.internal.verbs.Fabric;
import io.blocklane.internal.verbs.rdmacore.RdmaCore;
import java.io.IOException;
import java.time.Duration;

/** Opens the session that a URI asks for. The RDMA libraries are loaded only for a URI that needs them. */
public record Sessions(Rdma rdma) {
    @SuppressWarnings("UnnecessaryLambda") // a method reference would load the class
    public static final Sessions SYSTEM = new Sessions(() -> RdmaCore.open());

    public interface Rdma {
        Fabric open() throws IOException;
    }

    public Session connect(TargetUri uri, Identity identity, boolean digests, Duration timeout) throws IOException {
        return switch (uri.transport()) {
            case SRP -> SrpSession.connect(rdma.open(), uri, identity, timeout);
            case ISER ->
                IscsiInitiator.login(
                        new IserWire(rdma.open(), uri.resolve(), timeout), uri.target(), identity, digests, timeout);
            case ISCSI ->
                IscsiInitiator.login(new TcpWire(uri.resolve(), timeout), uri.target(), identity, digests, timeout);
        };
    }
}
