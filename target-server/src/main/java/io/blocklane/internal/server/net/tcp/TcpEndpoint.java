package io.blocklane.internal.server.net.tcp;

import io.netty.channel.Channel;

/** A socket that has just been accepted. A protocol only passes it on, to the constructor of {@link TcpConnection}. */
public final class TcpEndpoint {
    final TcpService service;
    final TcpPoller poller;
    final Channel channel;

    TcpEndpoint(TcpService service, TcpPoller poller, Channel channel) {
        this.service = service;
        this.poller = poller;
        this.channel = channel;
    }
}
