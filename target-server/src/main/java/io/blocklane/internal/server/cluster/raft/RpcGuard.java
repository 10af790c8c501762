package io.blocklane.internal.server.cluster.raft;

import java.io.IOException;
import java.util.Map;
import org.apache.ratis.proto.RaftProtos.AppendEntriesRequestProto;
import org.apache.ratis.proto.RaftProtos.InstallSnapshotRequestProto;
import org.apache.ratis.proto.RaftProtos.RaftRpcRequestProto;
import org.apache.ratis.proto.RaftProtos.RequestVoteRequestProto;
import org.apache.ratis.proto.grpc.RaftServerProtocolServiceGrpc;
import org.apache.ratis.protocol.RaftGroupId;
import org.apache.ratis.server.protocol.TermIndex;
import org.apache.ratis.thirdparty.io.grpc.ForwardingServerCall.SimpleForwardingServerCall;
import org.apache.ratis.thirdparty.io.grpc.ForwardingServerCallListener.SimpleForwardingServerCallListener;
import org.apache.ratis.thirdparty.io.grpc.Metadata;
import org.apache.ratis.thirdparty.io.grpc.ServerCall;
import org.apache.ratis.thirdparty.io.grpc.ServerCallHandler;
import org.apache.ratis.thirdparty.io.grpc.ServerInterceptor;
import org.apache.ratis.thirdparty.io.grpc.Status;
import org.apache.ratis.util.ProtoUtils;
import org.jspecify.annotations.Nullable;

/**
 * Passes other nodes' Raft calls to Ratis through the {@link RatisMember} that they are for, which orders appends and
 * votes. It refuses calls for a replica that is faulted or has not finished joining: Ratis would act on a snapshot
 * notification before it has read its term and vote.
 */
final class RpcGuard implements ServerInterceptor {
    private interface Delivery {
        void run() throws IOException;
    }

    private final Map<RaftGroupId, RatisMember> members;

    RpcGuard(Map<RaftGroupId, RatisMember> members) {
        this.members = members;
    }

    @Override
    public <Q, A> ServerCall.Listener<Q> interceptCall(
            ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
        if (!RaftServerProtocolServiceGrpc.SERVICE_NAME.equals(
                call.getMethodDescriptor().getServiceName())) {
            return next.startCall(call, headers);
        }
        GuardedCall<Q, A> guarded = new GuardedCall<>(call);
        return new SimpleForwardingServerCallListener<>(next.startCall(guarded, headers)) {
            private @Nullable RequestVoteRequestProto election;

            @Override
            public void onMessage(Q message) {
                guarded.deliver(() -> {
                    if (message instanceof AppendEntriesRequestProto append) {
                        memberFor(append.getServerRequest())
                                .append(append.getEntriesList(), () -> super.onMessage(message));
                        return;
                    }
                    if (message instanceof InstallSnapshotRequestProto notification) {
                        var unused = memberFor(notification.getServerRequest());
                    } else if (message instanceof RequestVoteRequestProto request) {
                        election = request;
                    }
                    super.onMessage(message);
                });
            }

            /** gRPC runs a unary call only at half-close, so this is where a vote request reaches Ratis. */
            @Override
            public void onHalfClose() {
                guarded.deliver(() -> {
                    if (election == null) {
                        super.onHalfClose();
                        return;
                    }
                    RatisMember voter = memberFor(election.getServerRequest());
                    guarded.beforeReply = voter::saveVote;
                    voter.vote(TermIndex.valueOf(election.getCandidateLastEntry()), super::onHalfClose);
                });
            }
        };
    }

    private RatisMember memberFor(RaftRpcRequestProto request) throws IOException {
        RatisMember member = members.get(ProtoUtils.toRaftGroupId(request.getRaftGroupId()));
        if (member == null || member.fault() != null) {
            throw new IOException("the replica is out of its group");
        }
        return member;
    }

    /** A call that the guard may close. Ratis does not learn of the close at once, so its later replies are dropped. */
    private static final class GuardedCall<Q, A> extends SimpleForwardingServerCall<Q, A> {
        volatile Delivery beforeReply = () -> {};
        private volatile boolean closed;

        GuardedCall(ServerCall<Q, A> call) {
            super(call);
        }

        void deliver(Delivery delivery) {
            try {
                if (!closed) {
                    delivery.run();
                }
            } catch (IOException | IllegalStateException e) {
                close(Status.FAILED_PRECONDITION.withDescription(e.getMessage()), new Metadata());
            }
        }

        @Override
        public synchronized void sendHeaders(Metadata headers) {
            deliver(() -> super.sendHeaders(headers));
        }

        @Override
        public synchronized void sendMessage(A message) {
            deliver(() -> {
                beforeReply.run();
                super.sendMessage(message);
            });
        }

        @Override
        public synchronized void close(Status status, Metadata trailers) {
            if (!closed) {
                closed = true;
                super.close(status, trailers);
            }
        }
    }
}
