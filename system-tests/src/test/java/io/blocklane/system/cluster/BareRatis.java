package io.blocklane.system.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blocklane.internal.server.cluster.raft.RatisServer;
import io.blocklane.internal.server.config.Config;
import io.blocklane.system.Noise;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.ratis.conf.RaftProperties;
import org.apache.ratis.grpc.GrpcConfigKeys;
import org.apache.ratis.protocol.ClientId;
import org.apache.ratis.protocol.Message;
import org.apache.ratis.protocol.RaftClientRequest;
import org.apache.ratis.protocol.RaftGroup;
import org.apache.ratis.protocol.RaftGroupId;
import org.apache.ratis.protocol.RaftPeer;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.RaftServerConfigKeys;
import org.apache.ratis.statemachine.TransactionContext;
import org.apache.ratis.statemachine.impl.BaseStateMachine;
import org.apache.ratis.thirdparty.com.google.protobuf.ByteString;

/**
 * The benchmark's peer: Ratis with Blocklane's settings, but with no TLS, no client and an empty state machine. Each
 * line of its input has a number of seconds and a depth. The leader commits that many writes of 4 KiB to an entry, and
 * prints their rate. Others print 0.
 */
public final class BareRatis {
    private static final int PORT = 7462;

    private BareRatis() {}

    private static final class Empty extends BaseStateMachine {
        @Override
        public CompletableFuture<Message> applyTransaction(TransactionContext transaction) {
            updateLastAppliedTermIndex(
                    transaction.getLogEntry().getTerm(),
                    transaction.getLogEntry().getIndex());
            return CompletableFuture.completedFuture(Message.EMPTY);
        }

        /** So that the log is purged. */
        @Override
        public long takeSnapshot() {
            return getLastAppliedTermIndex().getIndex();
        }
    }

    public static void main(String[] arguments) throws IOException {
        RaftProperties properties = RatisServer.settings(
                Duration.ofMillis(Config.DEFAULTS.get(Config.ELECTION_MILLIS)), Config.DEFAULTS.get(Config.LOG_SIZE));
        GrpcConfigKeys.Server.setPort(properties, PORT);
        RaftServerConfigKeys.setStorageDir(properties, List.of(new File(arguments[1])));
        RaftServerConfigKeys.Snapshot.setAutoTriggerEnabled(properties, true);
        RaftServerConfigKeys.Snapshot.setAutoTriggerThreshold(properties, 1024);
        RaftServerConfigKeys.Log.setPurgePreservationLogNum(properties, 2048);
        RaftGroup group = RaftGroup.valueOf(
                RaftGroupId.valueOf(new UUID(1, 1)),
                Rack.NODES.stream()
                        .map(node -> RaftPeer.newBuilder()
                                .setId(node)
                                .setAddress(Rack.SUBNET + node.substring(1) + ":" + PORT)
                                .build())
                        .toList());
        try (RaftServer server = RaftServer.newBuilder()
                .setServerId(RaftPeerId.valueOf(arguments[0]))
                .setGroup(group)
                .setProperties(properties)
                .setStateMachine(new Empty())
                .build()) {
            server.start();
            BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
            for (String line; (line = input.readLine()) != null; ) {
                System.out.println(
                        server.getDivision(group.getGroupId()).getInfo().isLeaderReady()
                                ? load(
                                        server,
                                        group,
                                        Integer.parseInt(line.split(" ", 2)[0]),
                                        Integer.parseInt(line.split(" ", 2)[1]))
                                : 0);
            }
        }
    }

    private static long load(RaftServer server, RaftGroup group, int seconds, int depth) throws IOException {
        ClientId client = ClientId.randomId();
        Message writes = Message.valueOf(ByteString.copyFrom(Noise.bytes(1, depth * 4096)));
        long entries = 0;
        for (long end = System.nanoTime() + TimeUnit.SECONDS.toNanos(seconds); System.nanoTime() - end < 0; entries++) {
            RaftClientRequest request = RaftClientRequest.newBuilder()
                    .setClientId(client)
                    .setServerId(server.getId())
                    .setGroupId(group.getGroupId())
                    .setCallId(entries)
                    .setMessage(writes)
                    .setType(RaftClientRequest.writeRequestType())
                    .build();
            if (!server.submitClientRequest(request).isSuccess()) {
                return 0;
            }
        }
        return entries * depth / seconds;
    }
}
