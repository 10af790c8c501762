package io.blocklane.internal.server.cluster.rpc;
import java.util.function.Predicate;

import io.blocklane.internal.server.cluster.node.NodeTrust;
import io.blocklane.internal.server.cluster.node.RefusedException;
import io.blocklane.internal.server.cluster.node.UnansweredException;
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

/** Keeps a removed node out of Ratis's services too, though its certificate is still valid. */
    record RemovedNodeFilter(Predicate<String> isRemoved, NodeTrust trust) implements ServerInterceptor {
        @Override
        public <Q, A> ServerCall.Listener<Q> interceptCall(
                ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
            String reason;
            try {
                String name = NodeTrust.nameIn(
                        (X509Certificate) requireNonNull(call.getAttributes().get(Grpc.TRANSPORT_ATTR_SSL_SESSION))
                                .getPeerCertificates()[0]);
                if (!isRemoved.test(name)) {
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
