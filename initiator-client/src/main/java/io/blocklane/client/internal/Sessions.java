package io.blocklane.client.internal;

import io.blocklane.client.internal.iscsi.IscsiInitiator;
import io.blocklane.client.internal.iscsi.IserWire;
import io.blocklane.client.internal.iscsi.TcpWire;
import io.blocklane.client.internal.srp.SrpSession;
import io.blocklane.internal.verbs.Fabric;
import io.blocklane.internal.verbs.rdmacore.RdmaCore;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;

/** Opens the session that a URI asks for. The RDMA libraries are loaded only for a URI that needs them. */
public record Sessions(Rdma rdma) {
    @SuppressWarnings("UnnecessaryLambda") // a method reference would load the class
    public static final Sessions SYSTEM = new Sessions(() -> RdmaCore.open());

    public interface Rdma {
        Fabric open() throws IOException;
    }

    Session connect(Login login) throws IOException {
        return login.uri().transport() == TargetUri.Transport.SRP
                ? SrpSession.connect(rdma.open(), login)
                : connectIscsi(login);
    }

    IscsiInitiator connectIscsi(Login login) throws IOException {
        InetSocketAddress portal = login.uri().resolve();
        Duration timeout = login.settings().railTimeout();
        return IscsiInitiator.login(
                login.uri().isRdma()
                        ? new IserWire(rdma.open(), portal, login.typeOfService(), timeout)
                        : new TcpWire(portal, login.typeOfService(), timeout),
                login);
    }
}
