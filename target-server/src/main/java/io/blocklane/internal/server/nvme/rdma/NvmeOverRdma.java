package io.blocklane.internal.server.nvme.rdma;

import io.blocklane.internal.proto.MalformedException;
import io.blocklane.internal.proto.nvme.RdmaSetup;
import io.blocklane.internal.server.net.rdma.RdmaService;
import io.blocklane.internal.server.nvme.controller.NvmeQueue;
import io.blocklane.internal.server.nvme.controller.NvmeTarget;
import io.blocklane.internal.verbs.Endpoint;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Accepts NVMe connections from an RDMA listener. The Connect command then arrives on the connection. */
public record NvmeOverRdma(RdmaService service, NvmeTarget target) implements RdmaService.Protocol {
    /** The most memory that one queue registers, besides its data pool. */
    public static int maxMessageBytes() {
        return RdmaQueue.layout(NvmeQueue.MAX_ENTRIES).messageBytes() + NvmeQueue.MAX_LOGIN_TRANSFER;
    }

    @Override
    public byte[] busy() {
        return RdmaSetup.Rejection.NO_RESOURCES.encode();
    }

    @Override
    public void accept(Endpoint endpoint, byte[] privateData) {
        try {
            RdmaSetup.Request request = RdmaSetup.Request.parse(privateData);
            if (request.format() != 0) {
                reject(endpoint, RdmaSetup.Rejection.INVALID_FORMAT, "its connection request has an unknown format");
            } else if (request.entries() > NvmeQueue.MAX_ENTRIES) {
                reject(
                        endpoint,
                        RdmaSetup.Rejection.INVALID_SEND_QUEUE_SIZE,
                        "it asks for a queue of " + request.entries() + " entries, and the limit is "
                                + NvmeQueue.MAX_ENTRIES);
            } else {
                new RdmaQueue(service, endpoint, target, request).start();
            }
        } catch (MalformedException e) {
            reject(endpoint, RdmaSetup.Rejection.INVALID_LENGTH, e.getMessage());
        } catch (IOException e) {
            reject(endpoint, RdmaSetup.Rejection.NO_RESOURCES, e.getMessage());
        }
    }

    private void reject(Endpoint endpoint, RdmaSetup.Rejection rejection, @Nullable String reason) {
        target.exports()
                .refusals()
                .refused("the NVMe login", endpoint.peerAddress().getAddress().getHostAddress(), reason);
        endpoint.reject(rejection.encode());
        endpoint.close();
    }
}
