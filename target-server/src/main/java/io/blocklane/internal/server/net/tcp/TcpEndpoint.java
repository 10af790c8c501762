package io.blocklane.internal.server.net.tcp;

import static java.util.Objects.requireNonNull;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.WriteBufferWaterMark;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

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
