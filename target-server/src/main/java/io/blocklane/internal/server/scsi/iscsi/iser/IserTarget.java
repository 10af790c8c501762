package io.blocklane.internal.server.scsi.iscsi.iser;

import io.blocklane.internal.proto.iser.IserMessage;
import io.blocklane.internal.server.net.rdma.RdmaService;
import io.blocklane.internal.server.scsi.iscsi.session.IscsiTarget;
import io.blocklane.internal.verbs.Endpoint;
import java.io.IOException;

/** Accepts iSER connections. The iSCSI login then runs on the connection, as it does over TCP. */
public final class IserTarget implements RdmaService.Protocol {
    private final RdmaService service;
    private final IscsiTarget target;

    public IserTarget(RdmaService service, IscsiTarget target) {
        this.service = service;
        this.target = target;
    }

    /** The bytes of memory that one connection registers, besides its data pool. */
    public static int messageBytes() {
        return IserConnection.LAYOUT.messageBytes();
    }

    @Override
    public byte[] busy() {
        return IserMessage.privateData();
    }

    @Override
    public void accept(Endpoint endpoint, byte[] privateData) {
        try {
            new IserConnection(service, endpoint, target).start();
        } catch (IOException e) {
            target.core()
                    .exports()
                    .refusals()
                    .refused(endpoint.peerAddress().getAddress().getHostAddress(), e.getMessage());
            endpoint.reject(busy());
            endpoint.close();
        }
    }
}
