package io.blocklane.client.internal;

import io.blocklane.client.internal.nvme.NvmeConnector;
import io.blocklane.client.internal.nvme.NvmeSession;
import io.blocklane.client.internal.scsi.ScsiSession;
import io.blocklane.client.internal.scsi.ScsiTransport;
import io.blocklane.client.internal.scsi.iscsi.IscsiInitiator;
import io.blocklane.client.internal.scsi.iscsi.IserDatamover;
import io.blocklane.client.internal.scsi.iscsi.TcpDatamover;
import io.blocklane.client.internal.scsi.srp.SrpInitiator;
import io.blocklane.client.internal.session.Login;
import io.blocklane.client.internal.session.Session;
import io.blocklane.client.internal.session.TargetUri;
import io.blocklane.internal.verbs.Fabric;
import io.blocklane.internal.verbs.rdmacore.RdmaCore;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Opens the session that a URI asks for. The RDMA libraries are loaded only for a URI that needs them. */
public record Sessions(Rdma rdma) implements Session.Factory {
    @SuppressWarnings("UnnecessaryLambda") // A method reference would load the RdmaCore class.
    public static final Sessions SYSTEM = new Sessions(() -> RdmaCore.open());

    public interface Rdma {
        Fabric open() throws IOException;
    }

    @Override
    public Session connect(Login login) throws IOException {
        if (login.uri().transport().isNvme()) {
            return NvmeSession.connect(new NvmeConnector(login, fabricFor(login.uri())));
        }
        return new ScsiSession(
                connectScsi(login), login.uri().lun(), login.settings().railTimeout());
    }

    @Nullable
    Fabric fabricFor(TargetUri uri) throws IOException {
        return uri.isRdma() ? rdma.open() : null;
    }

    ScsiTransport connectScsi(Login login) throws IOException {
        return login.uri().transport() == TargetUri.Transport.SRP
                ? SrpInitiator.connect(rdma.open(), login)
                : connectIscsi(login);
    }

    IscsiInitiator connectIscsi(Login login) throws IOException {
        InetSocketAddress portal = login.uri().resolve();
        Duration timeout = login.settings().railTimeout();
        return IscsiInitiator.login(
                login.uri().isRdma()
                        ? new IserDatamover(rdma.open(), portal, login.typeOfService(), timeout)
                        : new TcpDatamover(portal, login.typeOfService(), timeout),
                login);
    }
}
