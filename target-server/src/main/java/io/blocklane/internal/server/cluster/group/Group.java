package io.blocklane.internal.server.cluster.group;

import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.cluster.membership.Feature;
import io.blocklane.internal.server.cluster.membership.Gossip;
import io.blocklane.internal.server.cluster.membership.Membership;
import io.blocklane.internal.server.cluster.membership.ReplicationLag;
import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.node.UnansweredException;
import io.blocklane.internal.server.cluster.raft.RaftMember;
import io.blocklane.internal.server.cluster.replica.LocalReplica;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.cluster.replica.ReplicaState;
import io.blocklane.internal.server.cluster.resync.BlockRepair;
import io.blocklane.internal.server.cluster.rpc.NodeReport;
import io.blocklane.internal.server.cluster.rpc.Peers;
import io.blocklane.internal.server.cluster.rpc.Request;
import io.blocklane.internal.server.common.Debounce;
import io.blocklane.internal.server.volume.NoLeaderException;
import io.blocklane.internal.server.volume.Replication;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/**
 * One Raft group as this node sees it, whether or not this node has a replica: who leads the group, and how to reach
 * that leader. {@link #refresh} starts and ends this node's {@link Leadership}, under this object's lock.
 */
public final class Group implements Leadership.Owner {

    private static final Logger LOG = LoggerFactory.getLogger(Group.class);
    private static final Duration RETRY = Duration.ofMillis(25);
    /**
     * How long a request waits while too few nodes are up for a quorum. It is long enough to hear of nodes that have
     * just started.
     */
    private static final Duration NO_QUORUM_GRACE = Duration.ofMillis(1500);

    private final NodeContext node;
    private final LocalReplica local;
    private final Membership membership;
    private final Gossip gossip;
    private final Peers peers;
    private final ReplicationLag lag;
    private final BlockRepair blockRepair;
    private final Supplier<Replication.Listener> listener;
    private final int number;
    private final Debounce leaderless;
    private final Debounce stalled;
    private volatile @Nullable Leadership leadership;
    private volatile @Nullable String leader;
    private volatile Replication.Role role = Replication.Role.ELECTING;
    private boolean handingOver;

    public Group(
            NodeContext node,
            LocalReplica local,
            Membership membership,
            Gossip gossip,
            Peers peers,
            ReplicationLag lag,
            BlockRepair blockRepair,
            Supplier<Replication.Listener> listener) {
        this.node = node;
        this.local = local;
        this.membership = membership;
        this.gossip = gossip;
        this.peers = peers;
        this.lag = lag;
        this.blockRepair = blockRepair;
        this.listener = listener;
        leaderless = new Debounce(node.clock());
        stalled = new Debounce(node.clock());
        number = local.group();
    }

    @Override
    public int number() {
        return number;
    }

    public LocalReplica local() {
        return local;
    }

    public BlockRepair blockRepair() {
        return blockRepair;
    }

    public ReplicationLag lag() {
        return lag;
    }

    public Replication.Role role() {
        return role;
    }

    public @Nullable String leader() {
        return leader;
    }

    /** The nodes that have a replica of the group now. */
    public List<String> holders() {
        return membership.holders(number);
    }

    /** The nodes that should have a replica of the group. They differ from the holders while a replica moves. */
    public List<String> wanted() {
        return membership.wanted(number);
    }

    /** Returns this node's leadership if it is serving the group, and null otherwise. */
    public @Nullable Leadership servingLeadership() {
        Leadership lead = leadership;
        return lead != null && lead.isServing() ? lead : null;
    }

    /** Returns this node's leadership once its store shows every answered write. Throws unless this node serves the group. */
    public Leadership requireLeadership() throws NoLeaderException {
        Leadership lead = servingLeadership();
        if (lead == null) {
            throw noLeader();
        }
        lead.awaitStore();
        return lead;
    }

    @Override
    public NoLeaderException noLeader() {
        return membership.noLeader(number);
    }

    @Override
    public boolean hasRoom() {
        return hasRoomUnder(node.name());
    }

    /**
     * Whether that leader and a majority of the replicas have room for new data. Writes stop while there is still room
     * to apply those that are under way, and to delete.
     */
    public boolean hasRoomUnder(String leadingNode) {
        Map<String, NodeReport> reports = gossip.reports();
        Predicate<String> roomy = name -> Optional.ofNullable(reports.get(name))
                .map(report -> report.hasRoomFor(number()))
                .orElse(true);
        List<String> holders = holders();
        return roomy.test(leadingNode) && holders.stream().filter(roomy).count() > holders.size() / 2;
    }

    /** Sends an idempotent request to the group's leader, and retries it across an election if one is possible. */
    public <R> R onLeader(Request<R> request) throws IOException {
        Debounce tooFewNodes = new Debounce(node.clock());
        Debounce failing = new Debounce(node.clock());
        while (true) {
            String name = leader;
            try {
                if (name != null) {
                    return peers.call(name, request);
                }
            } catch (NoLeaderException | UnansweredException e) {
                LOG.debug("Node {} does not lead group {}: {}", name, number, e.getMessage());
            }
            List<String> holders = holders();
            boolean fewUp =
                    holders.stream().filter(gossip.reports()::containsKey).count() <= holders.size() / 2;
            if (node.isStopping()
                    || tooFewNodes.isTrueFor(fewUp, NO_QUORUM_GRACE)
                    || failing.isTrueFor(true, node.options().patience().multipliedBy(2))) {
                throw noLeader();
            }
            node.clock().sleep(RETRY);
        }
    }

    /**
     * Starts or abandons this node's {@link Leadership} to match Ratis. Then updates the group's leader and this node's
     * role, from Ratis and the other nodes' reports. This never blocks.
     */
    @Override
    public void refresh() {
        boolean changed;
        synchronized (this) {
            followRaft();
            String next = servingLeadership() != null ? node.name() : reportedLeader();
            boolean noQuorum = leaderless.isTrueFor(next == null, node.options().patience());
            Replication.Role nextRole = next != null
                    ? next.equals(node.name()) ? Replication.Role.LEADER : Replication.Role.STANDBY
                    : noQuorum ? Replication.Role.NO_QUORUM : Replication.Role.ELECTING;
            changed = nextRole != role || !Objects.equals(next, leader);
            lag.update(next);
            leader = next;
            role = nextRole;
            if (changed && (next != null || noQuorum)) {
                LOG.atLevel(noQuorum ? Level.WARN : Level.INFO)
                        .log("Group {} {}", number, noQuorum ? "has no quorum" : "is led by " + next);
            }
        }
        if (changed && number != ClusterMap.CATALOG_GROUP) {
            listener.get().leaderChanged(number);
        }
    }

    public void reviewHeldWrites() {
        Optional.ofNullable(leadership).ifPresent(Leadership::reviewHeldWrites);
    }

    private @Nullable String reportedLeader() {
        RaftMember member = member();
        long term = member == null ? 0 : member.term();
        return gossip.latest(number, log -> log.serving() && log.term() >= term).orElse(null);
    }

    private void followRaft() {
        ReplicaState.Joined joined = local.joined();
        RaftMember member = joined == null ? null : joined.member();
        Leadership lead = leadership;
        // Read the term before the role. If the term changes in between, the leadership gets the old term, and its
        // entries have no effect.
        long term = member == null ? 0 : member.term();
        boolean leads = member != null && member.isReadyLeader();
        if (lead != null && !lead.isOver()) {
            if (!leads || lead.term() != term) {
                lead.abandon();
            } else if (member != null
                    && stalled.isUnchangedFor(
                            lead.proposalInFlight(), node.options().patience())) {
                LOG.warn(
                        "This node gives up the lead of group {}: an entry has not been synced on a majority, or not been synced and applied on this node",
                        number);
                lead.abandon();
                node.background().execute(() -> handOver(null));
            }
        } else if (joined != null && leads && !handingOver && !node.isStopping()) {
            lead = new Leadership(node, this, joined.replica(), joined.member(), term, blockRepair);
            leadership = lead;
            // Each leadership numbers its proposals from 1.
            stalled.reset();
            lead.start();
        }
    }

    private @Nullable RaftMember member() {
        ReplicaState.Joined joined = local.joined();
        return joined == null ? null : joined.member();
    }

    @Override
    public void prepareToServe(Replica replica) throws IOException {
        if (number == ClusterMap.CATALOG_GROUP) {
            return;
        }
        try {
            // The group's log records the lowest catalog version that a leader must enforce. With an older
            // catalog, this node could admit a host whose access was revoked. A version is enforced once this node
            // knows it, and the hosts that it shuts out have no command running here.
            membership.catalog().awaitEnforced(replica.numericRecord(Replica.CATALOG_VERSION));
        } catch (IOException e) {
            LOG.warn("This node gives up the lead of group {}: {}", number, e.getMessage());
            node.background().execute(() -> handOver(null));
            throw e;
        }
        node.clock().await(listener.get().takeOver(number));
    }

    /**
     * If this node serves the group, makes sure that it sends the followers an entry soon, even if no host is writing.
     */
    void sendEntrySoon() {
        // A renewal of the lease is an entry.
        Optional.ofNullable(servingLeadership()).ifPresent(Leadership::renewLeaseIfDue);
    }

    /**
     * Transfers the leadership to {@code successor}, or to any node if that is null. Blocks until the transfer has
     * succeeded or failed.
     */
    void handOver(@Nullable String successor) {
        RaftMember member = member();
        Leadership lead;
        synchronized (this) {
            if (member == null || handingOver) {
                return;
            }
            handingOver = true;
            lead = leadership;
        }
        Duration timeout = node.options().callTimeout();
        try {
            if (lead != null) {
                CompletableFuture<?> ended = membership.has(Feature.RESIGNATION) ? lead.resign() : lead.end();
                node.clock().await(ended.copy().orTimeout(timeout.toMillis(), TimeUnit.MILLISECONDS));
            }
            refresh();
            node.clock().await(member.transferLeadership(successor, timeout));
        } catch (IOException e) {
            LOG.debug("Group {} was not handed to {}: {}", number, successor, e.getMessage());
        } finally {
            synchronized (this) {
                handingOver = false;
            }
        }
    }

    /** Abandons this node's leadership, if any, and waits for it to end. Called when the replica leaves the group. */
    void stopLeading() {
        Leadership lead;
        synchronized (this) {
            lead = leadership;
        }
        if (lead != null) {
            lead.abandon();
            node.clock().join(lead.end());
        }
    }
}
