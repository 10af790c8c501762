package io.blocklane.internal.server.cluster.rpc;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.dataformat.cbor.databind.CBORMapper;
import io.blocklane.internal.server.cluster.node.Failures;
import io.blocklane.internal.server.cluster.node.NodeTrust;
import io.blocklane.internal.server.cluster.node.NotListeningException;
import io.blocklane.internal.server.cluster.node.RefusedException;
import io.blocklane.internal.server.cluster.node.UnansweredException;
import io.blocklane.internal.server.volume.NoLeaderException;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.apache.ratis.grpc.GrpcUtil;
import org.apache.ratis.thirdparty.io.grpc.CallOptions;
import org.apache.ratis.thirdparty.io.grpc.ManagedChannel;
import org.apache.ratis.thirdparty.io.grpc.MethodDescriptor;
import org.apache.ratis.thirdparty.io.grpc.ServerServiceDefinition;
import org.apache.ratis.thirdparty.io.grpc.Status;
import org.apache.ratis.thirdparty.io.grpc.StatusRuntimeException;
import org.apache.ratis.thirdparty.io.grpc.netty.NettyChannelBuilder;
import org.apache.ratis.thirdparty.io.grpc.netty.NettyServerBuilder;
import org.apache.ratis.thirdparty.io.grpc.stub.ClientCalls;
import org.apache.ratis.thirdparty.io.grpc.stub.ServerCalls;
import org.apache.ratis.thirdparty.io.grpc.stub.StreamObserver;
import org.apache.ratis.thirdparty.io.netty.channel.ConnectTimeoutException;
import org.apache.ratis.thirdparty.io.netty.handler.ssl.SslContext;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Carries {@link Request}s between nodes as CBOR, through the gRPC port that Ratis listens on. */
public final class GrpcPeerTransport implements PeerTransport {
    private static final Logger LOG = LoggerFactory.getLogger(GrpcPeerTransport.class);
    private static final String SERVICE = "blocklane.Node";
    /** The same limit as Ratis's own. The largest message is a resync snapshot of the catalog. */
    private static final int MAX_MESSAGE_BYTES = 64 << 20;

    // Unknown fields are ignored, because a node of the next release may send more.
    private static final ObjectMapper CBOR = CBORMapper.builder()
            .registerSubtypes(Request.class.getDeclaredClasses())
            .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
            .build();

    private static final MethodDescriptor<byte[], byte[]> CALL = MethodDescriptor.newBuilder(new Bytes(), new Bytes())
            .setType(MethodDescriptor.MethodType.UNARY)
            .setFullMethodName(SERVICE + "/Call")
            .build();

    private final int port;
    private final NodeTrust trust;
    private final SslContext tls;
    private final Map<String, ManagedChannel> channels = new ConcurrentHashMap<>();
    private volatile boolean closed;

    public GrpcPeerTransport(int port, NodeTrust trust) {
        this.port = port;
        this.trust = trust;
        tls = GrpcUtil.buildSslContextForClient(trust.forGrpc());
    }

    @Override
    public <R> R call(String name, String address, Request<R> request, Duration timeout) throws IOException {
        if (closed) {
            throw new UnansweredException("the server is stopping");
        }
        try {
            return CBOR.readValue(
                    ClientCalls.blockingUnaryCall(
                            channels.computeIfAbsent(name, unused -> connect(address)),
                            CALL,
                            CallOptions.DEFAULT.withDeadlineAfter(timeout.toMillis(), TimeUnit.MILLISECONDS),
                            CBOR.writeValueAsBytes(request)),
                    request.answerType());
        } catch (StatusRuntimeException e) {
            String said = String.valueOf(e.getStatus().getDescription());
            throw switch (e.getStatus().getCode()) {
                case FAILED_PRECONDITION -> new NoLeaderException(said);
                case PERMISSION_DENIED -> new RefusedException(said);
                case ABORTED -> new IOException(said);
                case DEADLINE_EXCEEDED -> new UnansweredException("no answer within " + timeout.toMillis() + " ms");
                default ->
                    isRefusal(e.getCause())
                            ? new NotListeningException(Failures.rootCause(e))
                            : new UnansweredException(e.getCause() == null ? said : Failures.rootCause(e));
            };
        }
    }

    private static boolean isRefusal(@Nullable Throwable cause) {
        return cause instanceof ConnectException && !(cause instanceof ConnectTimeoutException);
    }

    private ManagedChannel connect(String address) {
        return NettyChannelBuilder.forAddress(new InetSocketAddress(address, port))
                .sslContext(tls)
                .maxInboundMessageSize(MAX_MESSAGE_BYTES)
                .disableRetry()
                .build();
    }

    @Override
    public void disconnect(String name) {
        Optional.ofNullable(channels.remove(name)).ifPresent(ManagedChannel::shutdownNow);
    }

    public NettyServerBuilder addTo(NettyServerBuilder server, Request.Handler handler, Predicate<String> isRemoved) {
        return server.addService(ServerServiceDefinition.builder(SERVICE)
                        .addMethod(
                                CALL, ServerCalls.asyncUnaryCall((message, caller) -> serve(handler, message, caller)))
                        .build())
                .intercept(new RemovedNodeFilter(isRemoved, trust));
    }

    private void serve(Request.Handler handler, byte[] message, StreamObserver<byte[]> caller) {
        try {
            Request<?> request = CBOR.readValue(message, Request.class);
            caller.onNext(CBOR.writeValueAsBytes(handler.serve(request)));
            caller.onCompleted();
        } catch (IOException | RuntimeException e) {
            if (e instanceof RuntimeException && !closed) {
                LOG.error("A request from another node hit a bug", e);
            }
            Status status = e instanceof NoLeaderException
                    ? Status.FAILED_PRECONDITION
                    : e instanceof RefusedException
                            ? Status.PERMISSION_DENIED
                            : e instanceof UnansweredException ? Status.UNAVAILABLE : Status.ABORTED;
            caller.onError(status.withDescription(e.getMessage()).asRuntimeException());
        }
    }

    private static final class Bytes implements MethodDescriptor.Marshaller<byte[]> {
        @Override
        public InputStream stream(byte[] value) {
            return new ByteArrayInputStream(value);
        }

        @Override
        public byte[] parse(InputStream stream) {
            try {
                return stream.readAllBytes();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    @Override
    public void close() {
        closed = true;
        channels.keySet().forEach(this::disconnect);
    }
}
