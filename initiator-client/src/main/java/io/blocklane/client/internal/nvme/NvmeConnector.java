package io.blocklane.client.internal.nvme;

import io.blocklane.client.internal.session.Login;
import io.blocklane.client.internal.session.SocketBuffers;
import io.blocklane.internal.proto.nvme.Fabrics;
import io.blocklane.internal.proto.nvme.RdmaSetup;
import io.blocklane.internal.verbs.Fabric;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Opens the queues of a login, over the transport that its URI names. */
public record NvmeConnector(Login login, @Nullable Fabric fabric) {
    private static final int ADMIN_BUFFER_BYTES = 4 * HostQueue.CONTROL_BYTES;

    /** The queue is not connected yet. Its owner closes its link. */
    HostQueue open(int queueId, int entries, int controllerId) throws IOException {
        Link link = fabric != null
                ? RdmaCapsuleLink.connect(fabric, login, new RdmaSetup.Request(0, queueId, entries, controllerId))
                : new TcpLink(
                        new SocketBuffers(
                                login.uri().resolve(),
                                login.typeOfService(),
                                login.settings().railTimeout(),
                                queueId == Fabrics.Connect.ADMIN_QUEUE ? ADMIN_BUFFER_BYTES : SocketBuffers.DATA_BYTES),
                        login.settings().digests());
        return new HostQueue(link, login, queueId, entries);
    }
}
