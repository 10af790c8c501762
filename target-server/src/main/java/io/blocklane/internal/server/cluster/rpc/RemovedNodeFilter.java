package io.blocklane.internal.server.cluster.rpc;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.cluster.node.NodeTrust;
import java.security.cert.X509Certificate;
import java.util.function.Predicate;
import javax.net.ssl.SSLPeerUnverifiedException;
import org.apache.ratis.thirdparty.io.grpc.Grpc;
import org.apache.ratis.thirdparty.io.grpc.Metadata;
import org.apache.ratis.thirdparty.io.grpc.ServerCall;
import org.apache.ratis.thirdparty.io.grpc.ServerCallHandler;
import org.apache.ratis.thirdparty.io.grpc.ServerInterceptor;
import org.apache.ratis.thirdparty.io.grpc.Status;

/**
 * Rejects every gRPC call from a removed node, Ratis's calls included, though the node's certificate is still valid.
 */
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
