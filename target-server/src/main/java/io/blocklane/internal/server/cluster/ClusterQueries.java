package io.blocklane.internal.server.cluster;

import io.blocklane.internal.api.Verification;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.cluster.membership.Feature;
import io.blocklane.internal.server.cluster.membership.FeatureLevel;
import io.blocklane.internal.server.cluster.membership.Gossip;
import io.blocklane.internal.server.cluster.membership.Membership;
import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.node.NodeQuestion;
import io.blocklane.internal.server.cluster.rpc.Peers;
import io.blocklane.internal.server.cluster.rpc.Request;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The queries of the REST API that need an answer from other nodes. */
public final class ClusterQueries {
    private static final Logger LOG = LoggerFactory.getLogger(ClusterQueries.class);

    private final NodeContext node;
    private final Membership membership;
    private final Groups groups;
    private final Gossip gossip;
    private final Peers peers;

    ClusterQueries(NodeContext node, Membership membership, Groups groups, Gossip gossip, Peers peers) {
        this.node = node;
        this.membership = membership;
        this.groups = groups;
        this.gossip = gossip;
        this.peers = peers;
    }

    /**
     * Asks every other node, and returns the answers by node name. An answer is empty if the node is down, or takes too
     * long. Until all nodes are upgraded, none is asked.
     */
    public CompletableFuture<Map<String, Optional<String>>> askOthers(NodeQuestion question, Duration timeout) {
        Map<String, CompletableFuture<Optional<String>>> answers = membership.map().nodes().stream()
                .map(ClusterMap.Node::name)
                .filter(name -> !name.equals(node.name()) && membership.has(Feature.NODE_STATUS))
                .collect(Collectors.toMap(
                        name -> name,
                        name -> CompletableFuture.supplyAsync(() -> ask(name, question, timeout), node.background())));
        return CompletableFuture.allOf(answers.values().toArray(CompletableFuture<?>[]::new))
                .thenApply(done -> answers.entrySet().stream()
                        .collect(Collectors.toMap(
                                Map.Entry::getKey, answer -> answer.getValue().join())));
    }

    /** Whether every node knows NVMe, so that its hosts, portals and reservations may be stored. */
    public boolean hasNvme() {
        return membership.has(Feature.NVME);
    }

    public void requireNvme() {
        FeatureLevel.of(membership.catalog(), gossip).require(Feature.NVME);
    }

    public boolean hasManagement() {
        return membership.has(Feature.MANAGEMENT);
    }

    public void requireManagement() {
        FeatureLevel.of(membership.catalog(), gossip).require(Feature.MANAGEMENT);
    }

    public boolean leadsCatalog() {
        return groups.catalog().servingLeadership() != null;
    }

    public void requireSnapshotCuts() {
        FeatureLevel.of(membership.catalog(), gossip).require(Feature.SNAPSHOT_CUTS);
    }

    private Optional<String> ask(String name, NodeQuestion question, Duration timeout) {
        try {
            return gossip.reports().containsKey(name)
                    ? Optional.of(peers.call(name, new Request.AskNode(question), timeout))
                    : Optional.empty();
        } catch (IOException e) {
            LOG.debug("Node {} gave no answer: {}", name, e.getMessage());
            return Optional.empty();
        }
    }

    /** Has the replicas of every group compare their content, and waits for the result. */
    public Verification verify() throws IOException {
        FeatureLevel.of(membership.catalog(), gossip).require(Feature.REPLICA_DIGESTS);
        List<VerificationRound> rounds = Stream.concat(
                        Stream.of(ClusterMap.CATALOG_GROUP),
                        membership.map().groups().stream().map(ClusterMap.Group::number))
                .map(number -> VerificationRound.begin(node, gossip, groups.get(number)))
                .toList();
        List<Verification.GroupDigests> groups = new ArrayList<>();
        for (VerificationRound round : rounds) {
            groups.add(round.await(() -> {}));
        }
        return new Verification(groups);
    }

    /** Describes one of the initiators that are logged in to the volume on another node. */
    public Optional<String> userElsewhere(long volume) {
        Request.UserOf question = new Request.UserOf(volume);
        String ofLeader;
        try {
            // Hosts write through the leader, so a leader that does not answer must not count as having no host.
            ofLeader = groups.ofVolume(volume).onLeader(question);
        } catch (IOException e) {
            throw CatalogException.conflict("cannot tell whether the volume is attached: " + e.getMessage());
        }
        return Stream.concat(Stream.of(ofLeader), peers.callOthers(question).stream())
                .filter(user -> !user.isEmpty())
                .findAny();
    }
}
