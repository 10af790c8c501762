package io.blocklane.internal.server.cluster;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.dataformat.cbor.databind.CBORMapper;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.volume.NoLeaderException;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import javax.net.ssl.SSLPeerUnverifiedException;
import org.apache.ratis.grpc.GrpcUtil;
import org.apache.ratis.thirdparty.io.grpc.CallOptions;
import org.apache.ratis.thirdparty.io.grpc.Grpc;
import org.apache.ratis.thirdparty.io.grpc.ManagedChannel;
import org.apache.ratis.thirdparty.io.grpc.Metadata;
import org.apache.ratis.thirdparty.io.grpc.MethodDescriptor;
import org.apache.ratis.thirdparty.io.grpc.ServerCall;
import org.apache.ratis.thirdparty.io.grpc.ServerCallHandler;
import org.apache.ratis.thirdparty.io.grpc.ServerInterceptor;
import org.apache.ratis.thirdparty.io.grpc.ServerServiceDefinition;
import org.apache.ratis.thirdparty.io.grpc.Status;
import org.apache.ratis.thirdparty.io.grpc.StatusRuntimeException;
import org.apache.ratis.thirdparty.io.grpc.netty.NettyChannelBuilder;
import org.apache.ratis.thirdparty.io.grpc.netty.NettyServerBuilder;
import org.apache.ratis.thirdparty.io.grpc.stub.ClientCalls;
import org.apache.ratis.thirdparty.io.grpc.stub.ServerCalls;
import org.apache.ratis.thirdparty.io.grpc.stub.StreamObserver;
import org.apache.ratis.thirdparty.io.netty.handler.ssl.SslContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Carries {@link Request}s, as CBOR, through the gRPC port that Ratis has. */
final class Peers implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Peers.class);
    private static final String SERVICE = "blocklane.Node";
    /** Ratis's own limit. The largest message is an image of the catalog. */
    private static final int MAX_MESSAGE_BYTES = 64 << 20;
    /** For work that takes its time. A call to a node that is found to be down ends at once. */
    private static final Duration LONG = Duration.ofMinutes(5);

    // A node of the next version may say more.
    private static final ObjectMapper CBOR = CBORMapper.builder()
            .registerSubtypes(Request.class.getDeclaredClasses())
            .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
            .build();

    private static final MethodDescriptor<byte[], byte[]> CALL = MethodDescriptor.newBuilder(new Bytes(), new Bytes())
            .setType(MethodDescriptor.MethodType.UNARY)
            .setFullMethodName(SERVICE + "/Call")
            .build();

    private final Node node;
    private final NodeTrust trust;
    private final SslContext tls;
    private final Map<String, ManagedChannel> channels = new ConcurrentHashMap<>();
    private volatile boolean closed;

    Peers(Node node, NodeTrust trust) {
        this.node = node;
        this.trust = trust;
        tls = GrpcUtil.buildSslContextForClient(trust.forGrpc());
    }

    <R> R call(String name, Request<R> request) throws IOException {
        return call(name, request, LONG);
    }

    <R> R call(String name, Request<R> request, Duration timeout) throws IOException {
        if (name.equals(node.name())) {
            return request.serve(node);
        }
        String address = node.gossip().contacts().get(name);
        if (address == null || closed) {
            throw new UnansweredException(
                    closed ? "the server is stopping" : "node " + name + " is not in the cluster");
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
                default -> new UnansweredException(e.getCause() == null ? said : rootCause(e));
            };
        }
    }

    /** Asks the other nodes that are up, all at once, and leaves out those that fail. */
    <R> List<R> callOthers(Request<R> request) {
        return node.gossip().reports().keySet().stream()
                .filter(name -> !name.equals(node.name()))
                .map(name -> CompletableFuture.supplyAsync(
                        () -> {
                            try {
                                return Stream.of(
                                        call(name, request, node.options().callTimeout()));
                            } catch (IOException e) {
                                return Stream.<R>empty();
                            }
                        },
                        node.background()))
                .toList()
                .stream()
                .flatMap(CompletableFuture::join)
                .toList();
    }

    private ManagedChannel connect(String address) {
        return NettyChannelBuilder.forAddress(
                        new InetSocketAddress(address, node.options().port()))
                .sslContext(tls)
                .maxInboundMessageSize(MAX_MESSAGE_BYTES)
                .disableRetry()
                .build();
    }

    /** Ends the calls to it. The next connects afresh, without gRPC's backoff. */
    void disconnect(String name) {
        Optional.ofNullable(channels.remove(name)).ifPresent(ManagedChannel::shutdownNow);
    }

    /** A certificate's fault says more than what lies under it. */
    static String rootCause(Throwable failure) {
        Throwable cause = failure;
        while (cause.getCause() != null && !(cause instanceof CertificateException)) {
            cause = cause.getCause();
        }
        // Netty puts the system call and its errno first.
        return Names.plain(Objects.requireNonNullElse(cause.getMessage(), cause.toString())
                .replaceFirst("^\\w+\\(\\.\\.\\) failed[^:]*: ", ""));
    }

    NettyServerBuilder addTo(NettyServerBuilder server) {
        return server.addService(ServerServiceDefinition.builder(SERVICE)
                        .addMethod(CALL, ServerCalls.asyncUnaryCall(this::serve))
                        .build())
                .intercept(new Doorman());
    }

    private void serve(byte[] message, StreamObserver<byte[]> caller) {
        try {
            Request<?> request = CBOR.readValue(message, Request.class);
            caller.onNext(CBOR.writeValueAsBytes(request.serve(node)));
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

    /** Keeps a removed node out of Ratis's services too, though its certificate is still valid. */
    private final class Doorman implements ServerInterceptor {
        @Override
        public <Q, A> ServerCall.Listener<Q> interceptCall(
                ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
            String reason;
            try {
                String name = NodeTrust.nameIn(
                        (X509Certificate) requireNonNull(call.getAttributes().get(Grpc.TRANSPORT_ATTR_SSL_SESSION))
                                .getPeerCertificates()[0]);
                if (!node.map().removed().contains(name)) {
                    return next.startCall(call, headers);
                }
                reason = "node " + name + " was removed from the cluster: stop it, and delete its data";
                trust.refuse(name, reason);
            } catch (SSLPeerUnverifiedException e) {
                reason = "it has no certificate";
            }
            call.close(Status.PERMISSION_DENIED.withDescription(reason), new Metadata());
            return new ServerCall.Listener<>() {};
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
