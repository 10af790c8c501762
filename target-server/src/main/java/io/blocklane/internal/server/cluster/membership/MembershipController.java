package io.blocklane.internal.server.cluster.membership;

import io.blocklane.internal.server.catalog.ClusterChanges;
import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.raft.Position;
import io.blocklane.internal.server.cluster.raft.RaftMember;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Changes the voters of a group to the nodes that the catalog wants, and records the result in the catalog. It runs on
 * the leader, in the thread of the replica's lifecycle.
 */
public final class MembershipController {
    private static final Logger LOG = LoggerFactory.getLogger(MembershipController.class);

    private final NodeContext node;
    private final int group;
    private final Membership membership;
    private final Gossip gossip;
    private final CatalogWriter catalogWriter;
    private CompletableFuture<?> changingVoters = CompletableFuture.completedFuture(true);
    private CompletableFuture<?> reporting = CompletableFuture.completedFuture(true);

    public MembershipController(
            NodeContext node, int group, Membership membership, Gossip gossip, CatalogWriter catalogWriter) {
        this.node = node;
        this.group = group;
        this.membership = membership;
        this.gossip = gossip;
        this.catalogWriter = catalogWriter;
    }

    /**
     * Takes the next step towards the wanted voters. Returns whether a change of voters is under way.
     *
     * @param serving whether this leader has begun to serve hosts
     */
    public boolean adjustVoters(Position position, RaftMember member, boolean serving) throws IOException {
        if (position.joint() || !changingVoters.isDone()) {
            return true;
        }
        Set<String> voters = position.voters().keySet();
        if (serving) {
            report(voters, position.index());
        }
        Map<String, String> next = nextVoters(position);
        if (next.keySet().equals(voters)
                || next.keySet().stream().filter(this::isFollowing).count() <= next.size() / 2) {
            return false;
        }
        changingVoters = member.changeVoters(next)
                .thenRun(() -> LOG.info("Group {} is now on {}", group, new TreeSet<>(next.keySet())));
        return true;
    }

    private void report(Set<String> voters, long index) {
        if (group != ClusterMap.CATALOG_GROUP
                && !voters.equals(Set.copyOf(membership.holders(group)))
                && reporting.isDone()) {
            reporting = catalogWriter.record(new ClusterChanges.RecordHolders(
                    group, voters.stream().sorted().toList(), index));
        }
    }

    /**
     * Returns the next set of voters, with their addresses. No voter leaves until all wanted nodes have their replicas,
     * and those are verified. The leader never removes itself: it leaves only once it is a follower.
     * A node that was removed from the cluster is dropped without that wait.
     */
    private Map<String, String> nextVoters(Position position) {
        List<String> wanted = membership.wanted(group);
        Map<String, String> next = new HashMap<>(membership.addresses());
        next.keySet()
                .removeIf(
                        name -> !wanted.contains(name) || !(position.voters().containsKey(name) || isFollowing(name)));
        boolean complete = !wanted.isEmpty()
                && next.size() == wanted.size()
                && wanted.stream().filter(this::isVerified).count() > wanted.size() / 2
                && wanted.stream().filter(this::isFollowing).allMatch(this::isVerified);
        position.voters().forEach((name, address) -> {
            // A voter that this node's copy of the catalog does not list yet is kept.
            boolean known = membership.addresses().containsKey(name);
            if (name.equals(node.name()) || (!membership.map().removed().contains(name) && !(complete && known))) {
                next.put(name, address);
            }
        });
        return next;
    }

    private boolean isFollowing(String name) {
        return gossip.log(name, group).isPresent();
    }

    private boolean isVerified(String name) {
        return gossip.isVerified(name, group);
    }
}
