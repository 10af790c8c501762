package io.blocklane.internal.server.nvme.tcp;

import io.blocklane.internal.server.net.tcp.TcpConnection;
import io.blocklane.internal.server.net.tcp.TcpEndpoint;
import io.blocklane.internal.server.net.tcp.TcpService;
import io.blocklane.internal.server.nvme.controller.NvmeTarget;
import java.io.IOException;

/** Accepts NVMe connections from a TCP listener. */
public record NvmeOverTcp(NvmeTarget target) implements TcpService.Protocol {
    @Override
    public String name() {
        return "NVMe";
    }

    @Override
    public String portOption() {
        return "--nvme-port";
    }

    @Override
    public TcpConnection accept(TcpEndpoint endpoint) throws IOException {
        return new TcpQueue(endpoint, target);
    }
}
