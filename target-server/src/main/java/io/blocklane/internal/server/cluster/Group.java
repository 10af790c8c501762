package io.blocklane.internal.server.cluster;

import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.volume.NoLeaderException;
import io.blocklane.internal.server.volume.Replication;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/** One Raft group as this node sees it, whether or not it has a replica: who leads it, and how to reach that node. */
final class Group {
    /** The group that keeps the catalog. Every node is in it. */
    static final int CATALOG = 0;

    private static final Logger LOG = LoggerFactory.getLogger(Group.class);
    private static final Duration RETRY = Duration.ofMillis(25);
    /** Long enough to hear of nodes that have just started. */
    private static final Duration GLANCE = Duration.ofMillis(1500);

    private final Node node;
    private final int number;
    private final Keeper keeper;
    private final Mender mender;
    private final Lag lag;
    private final Streak leaderless = new Streak();
    private final Streak stalled = new Streak();
    private volatile @Nullable Leadership leadership;
    private volatile @Nullable String leader;
    private volatile Replication.Role role = Replication.Role.ELECTING;
    private boolean handingOver;

    Group(Node node, int number) {
        this.node = node;
        this.number = number;
        keeper = new Keeper(node, this);
        mender = new Mender(node, this);
        lag = new Lag(node.gossip(), number, node.options());
    }

    int number() {
        return number;
    }

    Keeper keeper() {
        return keeper;
    }

    Mender mender() {
        return mender;
    }

    Lag lag() {
        return lag;
    }

    Replication.Role role() {
        return role;
    }

    @Nullable
    String leader() {
        return leader;
    }

    /** The nodes that hold it, as far as the catalog knows. */
    List<String> holders() {
        return number == CATALOG
                ? node.addresses().keySet().stream()
                        .filter(name -> node.map()
                                .find(name)
                                .filter(one -> one.state() == ClusterMap.State.JOINING)
                                .isEmpty())
                        .toList()
                : node.map().group(number).map(ClusterMap.Group::holders).orElse(List.of());
    }

    /** The nodes that should. */
    List<String> wanted() {
        return number == CATALOG
                ? List.copyOf(node.addresses().keySet())
                : node.map().group(number).map(ClusterMap.Group::wanted).orElse(List.of());
    }

    /** Null unless this node serves it. */
    @Nullable
    Leadership serving() {
        Leadership lead = leadership;
        return lead != null && lead.isServing() ? lead : null;
    }

    Leadership leadership() throws NoLeaderException {
        Leadership lead = serving();
        if (lead == null) {
            throw noLeader();
        }
        return lead;
    }

    NoLeaderException noLeader() {
        List<String> volumes = node.catalog().state().volumesIn(number);
        return new NoLeaderException((number == CATALOG ? "the catalog" : "group " + number)
                + (volumes.isEmpty() ? "" : " (" + Names.list(volumes) + ")")
                + " has no leader, for which most of its nodes have to be up: see `blocklane cluster status`");
    }

    /** This node's, if that is following the log. */
    Replica joinedReplica() throws UnansweredException {
        Replica replica = keeper.replica();
        if (replica == null || keeper.member() == null) {
            throw new UnansweredException("node " + node.name() + " has no working replica of group " + number);
        }
        return replica;
    }

    /** Writes stop while there is still room to apply those that are under way, and to delete. */
    boolean hasRoom() {
        Map<String, NodeReport> reports = node.gossip().reports();
        Predicate<String> roomy = name ->
                Optional.ofNullable(reports.get(name)).map(NodeReport::hasRoom).orElse(true);
        List<String> holders = holders();
        return roomy.test(node.name()) && holders.stream().filter(roomy).count() > holders.size() / 2;
    }

    /** Has the leader serve a request that is safe to repeat. It waits for an election, if there can be one. */
    <R> R onLeader(Request<R> request) throws IOException {
        Streak hopeless = new Streak();
        Streak failing = new Streak();
        while (true) {
            String name = leader;
            try {
                if (name != null) {
                    return node.peers().call(name, request);
                }
            } catch (NoLeaderException | UnansweredException e) {
                LOG.debug("Node {} does not lead group {}: {}", name, number, e.getMessage());
            }
            List<String> holders = holders();
            boolean fewUp = holders.stream()
                            .filter(node.gossip().reports()::containsKey)
                            .count()
                    <= holders.size() / 2;
            if (node.isStopping()
                    || hopeless.holds(fewUp, GLANCE)
                    || failing.holds(true, node.options().patience().multipliedBy(2))) {
                throw noLeader();
            }
            Waiting.sleep(RETRY);
        }
    }

    /** Follows Ratis and the other nodes' reports. It never blocks. */
    void refresh() {
        boolean changed;
        synchronized (this) {
            followRatis();
            String next = serving() != null ? node.name() : reportedLeader();
            boolean hopeless = leaderless.holds(next == null, node.options().patience());
            Replication.Role nextRole = next != null
                    ? next.equals(node.name()) ? Replication.Role.LEADER : Replication.Role.STANDBY
                    : hopeless ? Replication.Role.NO_QUORUM : Replication.Role.ELECTING;
            changed = nextRole != role || !Objects.equals(next, leader);
            lag.update(next);
            leader = next;
            role = nextRole;
            if (changed && (next != null || hopeless)) {
                LOG.atLevel(hopeless ? Level.WARN : Level.INFO)
                        .log("Group {} {}", number, hopeless ? "has no quorum" : "is led by " + next);
            }
        }
        if (changed && number != CATALOG) {
            node.hosts().leaderChanged(number);
        }
    }

    private @Nullable String reportedLeader() {
        Member member = keeper.member();
        long term = member == null ? 0 : member.term();
        return node.gossip()
                .latest(number, log -> log.serving() && log.term() >= term)
                .orElse(null);
    }

    private void followRatis() {
        Member member = keeper.member();
        Replica replica = keeper.replica();
        Leadership lead = leadership;
        // The term first: a leadership with an old one does nothing.
        long term = member == null ? 0 : member.term();
        boolean leads = member != null && member.isReadyLeader();
        if (lead != null && !lead.isOver()) {
            if (!leads || lead.term() != term) {
                lead.abandon();
            } else if (member != null
                    && stalled.lasts(lead.awaitedEntry(), node.options().patience())) {
                LOG.warn(
                        "This node gives up the lead of group {}: an entry has not reached its disk, or a quorum's",
                        number);
                lead.abandon();
                node.background().execute(() -> handOver(null));
            }
        } else if (member != null && replica != null && leads && !handingOver && !node.isStopping()) {
            lead = new Leadership(node, this, replica, member, term);
            leadership = lead;
            lead.start();
        }
    }

    /** Blocks until another node leads, or that has failed. */
    void handOver(@Nullable String heir) {
        Member member = keeper.member();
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
                Waiting.result(lead.end().copy().orTimeout(timeout.toMillis(), TimeUnit.MILLISECONDS));
            }
            refresh();
            Waiting.result(member.handOver(heir, timeout));
        } catch (IOException e) {
            LOG.debug("Group {} was not handed to {}: {}", number, heir, e.getMessage());
        } finally {
            synchronized (this) {
                handingOver = false;
            }
        }
    }

    /** For a replica that has left the group. */
    void stopLeading() {
        Leadership lead;
        synchronized (this) {
            lead = leadership;
        }
        if (lead != null) {
            lead.abandon();
            lead.end().join();
        }
    }
}
