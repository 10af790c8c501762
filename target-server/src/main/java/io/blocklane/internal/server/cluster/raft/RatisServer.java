package io.blocklane.internal.server.cluster.raft;

import io.blocklane.internal.server.cluster.node.Failures;
import io.blocklane.internal.server.cluster.node.NodeOptions;
import io.blocklane.internal.server.common.SystemClock;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.apache.ratis.conf.Parameters;
import org.apache.ratis.conf.RaftProperties;
import org.apache.ratis.grpc.GrpcConfigKeys;
import org.apache.ratis.grpc.GrpcTlsConfig;
import org.apache.ratis.grpc.server.GrpcServices;
import org.apache.ratis.protocol.ClientId;
import org.apache.ratis.protocol.GroupManagementRequest;
import org.apache.ratis.protocol.RaftGroup;
import org.apache.ratis.protocol.RaftGroupId;
import org.apache.ratis.protocol.RaftPeer;
import org.apache.ratis.protocol.RaftPeerId;
import org.apache.ratis.server.RaftServer;
import org.apache.ratis.server.RaftServerConfigKeys;
import org.apache.ratis.server.RaftServerConfigKeys.Log;
import org.apache.ratis.statemachine.StateMachine;
import org.apache.ratis.util.ExitUtils;
import org.apache.ratis.util.SizeInBytes;
import org.apache.ratis.util.TimeDuration;

/** This node's Ratis server, and its settings. */
public final class RatisServer implements RaftService, Closeable {
    private static final long MAX_SEGMENT_BYTES = 8 << 20;
    private static final int SEGMENTS_PER_LOG = 4;
    /**
     * Keeps gRPC's logger reachable. gRPC logs through the JDK's logging, which forgets the level of a logger that
     * nobody references.
     */
    private static final Logger GRPC_LOG = Logger.getLogger("org.apache.ratis.thirdparty.io.grpc");

    private final NodeOptions options;
    private final RaftProperties properties;
    private final RaftServer server;
    private final Map<RaftGroupId, StateMachine> machines = new ConcurrentHashMap<>();
    private final Map<RaftGroupId, RatisMember> members = new ConcurrentHashMap<>();

    /** @param services registers further gRPC services on the cluster port */
    public RatisServer(NodeOptions options, GrpcTlsConfig tls, GrpcServices.Customizer services) throws IOException {
        this.options = options;
        GRPC_LOG.setLevel(Level.WARNING);
        // Otherwise Ratis ends the process for a port that is taken, or for any thread's uncaught exception.
        Thread.UncaughtExceptionHandler usual = Thread.getDefaultUncaughtExceptionHandler();
        ExitUtils.disableSystemExit();
        Thread.setDefaultUncaughtExceptionHandler(usual);
        properties = settings(options.electionTimeout(), options.logBytes());
        GrpcConfigKeys.Server.setHost(properties, options.address());
        GrpcConfigKeys.Server.setPort(properties, options.port());
        // At startup Ratis opens every log in this directory, so it gets one without logs. Each group's log is opened
        // in join(), once its store is ready.
        RaftServerConfigKeys.setStorageDir(
                properties, List.of(options.groupsDirectory().resolve("none").toFile()));
        Parameters parameters = new Parameters();
        GrpcConfigKeys.TLS.setConf(parameters, tls);
        GrpcConfigKeys.Server.setServicesCustomizer(
                parameters, (port, kinds) -> services.customize(port, kinds).intercept(new RpcGuard(members)));
        server = RaftServer.newBuilder()
                .setServerId(RaftPeerId.valueOf(options.name()))
                .setProperties(properties)
                .setParameters(parameters)
                .setStateMachineRegistry(machines::get)
                .build();
        try {
            server.start();
        } catch (ExitUtils.ExitException e) {
            server.close();
            throw new IOException(
                    "cannot listen on cluster port " + address(options.address()) + " (" + Failures.rootCause(e)
                            + "): stop the program that holds it, or check cluster.address",
                    e);
        }
    }

    /** Returns the Ratis settings. This is public so that the benchmark can give bare Ratis the same settings. */
    public static RaftProperties settings(Duration electionTimeout, long logBytes) {
        RaftProperties properties = new RaftProperties();
        TimeDuration timeout = TimeDuration.valueOf(electionTimeout.toMillis(), TimeUnit.MILLISECONDS);
        RaftServerConfigKeys.Rpc.setTimeoutMin(properties, timeout);
        RaftServerConfigKeys.Rpc.setTimeoutMax(properties, timeout.multiply(1.5));
        RaftServerConfigKeys.Rpc.setRequestTimeout(properties, timeout.multiply(4));
        RaftServerConfigKeys.setStagingTimeout(properties, timeout.multiply(10));
        // A deposed leader may have the only log that can win the next election.
        RaftServerConfigKeys.LeaderElection.setLeaderStepDownWaitTime(properties, timeout.multiply(2));
        RaftServerConfigKeys.LeaderElection.setMemberMajorityAdd(properties, true);
        // Ratis must not close a node after a long pause of its process. The node simply carries on.
        RaftServerConfigKeys.setCloseThreshold(properties, TimeDuration.valueOf(Character.MAX_VALUE, TimeUnit.DAYS));
        // No request is ever sent twice, so the retry cache can expire early.
        RaftServerConfigKeys.RetryCache.setExpiryTime(properties, timeout.multiply(4));
        // With composing on, a follower mistakes a new leader's entry for a repeat of an old entry that it is still
        // syncing.
        Log.setAppendEntriesComposeEnabled(properties, false);
        Log.setLogMetadataEnabled(properties, false);
        // The room ahead spares most syncs of small entries a change of the file's size. LogSync sees to large ones.
        Log.setPreallocatedSize(properties, SizeInBytes.valueOf(LogSync.PREALLOCATED_BYTES));
        Log.setSegmentSizeMax(properties, SizeInBytes.valueOf(segmentBytes(logBytes)));
        Log.setSegmentCacheNumMax(properties, 2);
        Log.setSegmentCacheSizeMax(properties, SizeInBytes.valueOf(3 * MAX_SEGMENT_BYTES));
        Log.setPurgeGap(properties, 1);
        Log.Appender.setInstallSnapshotEnabled(properties, false);
        Log.Appender.setWaitTimeMin(properties, TimeDuration.ZERO);
        // By default the pause grows to 5 s, and a node that returns would call an election before it hears a leader.
        Log.Appender.setRetryPolicy(properties, "10ms,10, 250ms,2000000000");
        return properties;
    }

    private static long segmentBytes(long logBytes) {
        return Math.min(MAX_SEGMENT_BYTES, logBytes / SEGMENTS_PER_LOG);
    }

    private String address(String host) {
        return (host.contains(":") ? "[" + host + "]" : host) + ":" + options.port();
    }

    List<RaftPeer> peers(Map<String, String> addresses) {
        return addresses.entrySet().stream()
                .map(node -> RaftPeer.newBuilder()
                        .setId(node.getKey())
                        .setAddress(address(node.getValue()))
                        .build())
                .toList();
    }

    RaftServer server() {
        return server;
    }

    static RaftGroupId idOf(int group) {
        return RaftGroupId.valueOf(new UUID(1, group));
    }

    @Override
    public synchronized RaftMember join(int group, LogConsumer replica) throws IOException {
        RaftGroupId id = idOf(group);
        RatisStateMachine machine = new RatisStateMachine(replica, segmentBytes(options.logBytes()));
        machines.put(id, machine);
        RaftServerConfigKeys.setStorageDir(
                properties, List.of(replica.logFiles().root().toFile()));
        try {
            SystemClock.INSTANCE.await(server.groupManagementAsync(GroupManagementRequest.newAdd(
                    ClientId.randomId(),
                    server.getId(),
                    0,
                    RaftGroup.valueOf(id, peers(replica.durable().voters())),
                    false)));
        } catch (IOException | RuntimeException e) {
            // Ratis forgets a member that failed to start, and would leave its log locked.
            machine.closeMember();
            throw e;
        } finally {
            machines.remove(id);
        }
        RatisMember member = new RatisMember(this, server.getDivision(id), machine, options.callTimeout());
        members.put(id, member);
        return member;
    }

    /** Unregisters the group's member, so that no call from another node reaches it any more. */
    void forget(RaftGroupId group) {
        members.remove(group);
    }

    @Override
    public void reconnect(String node) {
        server.getServerRpc().handleException(RaftPeerId.valueOf(node), new IOException("it is back"), true);
    }

    @Override
    public void close() throws IOException {
        server.close();
    }
}
