package io.blocklane.internal.server.scsi.iscsi.tcp;

import io.blocklane.internal.server.net.tcp.TcpConnection;
import io.blocklane.internal.server.net.tcp.TcpEndpoint;
import io.blocklane.internal.server.net.tcp.TcpService;
import io.blocklane.internal.server.scsi.iscsi.session.IscsiTarget;

/** Accepts iSCSI connections from a TCP listener. */
public record IscsiOverTcp(IscsiTarget target) implements TcpService.Protocol {
    @Override
    public String name() {
        return "iSCSI";
    }

    @Override
    public String portOption() {
        return "--iscsi-port";
    }

    @Override
    public TcpConnection accept(TcpEndpoint endpoint) {
        return new TcpDatamover(endpoint, target);
    }
}
