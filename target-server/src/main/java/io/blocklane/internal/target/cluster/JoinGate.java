package io.blocklane.internal.target.cluster;

import org.apache.ratis.proto.grpc.RaftServerProtocolServiceGrpc;
import org.apache.ratis.thirdparty.io.grpc.ForwardingServerCallListener;
import org.apache.ratis.thirdparty.io.grpc.Metadata;
import org.apache.ratis.thirdparty.io.grpc.ServerCall;
import org.apache.ratis.thirdparty.io.grpc.ServerCallHandler;
import org.apache.ratis.thirdparty.io.grpc.ServerInterceptor;

/**
 * Holds a leader's snapshot notifications back while a replica joins its group. Ratis turns other requests away until
 * a member has started. This one it acts on, before the member has read its term and vote, and the start then fails.
 */
final class JoinGate implements ServerInterceptor {
    private final Object joining;

    JoinGate(Object joining) {
        this.joining = joining;
    }

    @Override
    public <Q, A> ServerCall.Listener<Q> interceptCall(
            ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
        ServerCall.Listener<Q> listener = next.startCall(call, headers);
        if (!call.getMethodDescriptor()
                .getFullMethodName()
                .equals(RaftServerProtocolServiceGrpc.getInstallSnapshotMethod().getFullMethodName())) {
            return listener;
        }
        return new ForwardingServerCallListener.SimpleForwardingServerCallListener<>(listener) {
            @Override
            public void onMessage(Q message) {
                synchronized (joining) {
                    super.onMessage(message);
                }
            }
        };
    }
}
