package io.blocklane.internal.server.cluster;

import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.ClusterChanges;
import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.volume.Replication;
import io.blocklane.internal.server.volume.StoreMonitor;
import io.blocklane.internal.server.volume.Volumes;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A node, for the rest of the server: its catalog, its volumes, and what an administrator can do to the cluster. */
public final class Cluster implements Closeable {
    private static final Logger LOG = LoggerFactory.getLogger(Cluster.class);
    private static final Duration POLL = Duration.ofMillis(100);

    /** Blocks while it measures. */
    public interface StatusSource {
        String measure() throws IOException;
    }

    private final Node node;
    private final Catalog catalog;

    /** It answers from its own copy of the catalog at once, and finds the other nodes after {@link #start}. */
    public Cluster(NodeOptions options, NodeTrust trust) throws IOException {
        node = new Node(options, trust);
        catalog = new Catalog(node.catalog(), node.volumes());
        try {
            node.open();
            requireOwnData();
        } catch (IOException | RuntimeException e) {
            node.close();
            throw e;
        }
    }

    /**
     * With another cluster's certificates, this node would take its logs into that cluster's groups. The id in the catalog
     * cannot tell, since restoring a catalog replaces it.
     */
    private void requireOwnData() throws IOException {
        Replica replica = node.group(Group.CATALOG).keeper().replica();
        // A replica that does not open is rebuilt from the cluster that the certificates name.
        String stored = replica == null ? node.clusterId() : replica.bindToCluster(node.clusterId());
        if (!stored.equals(node.clusterId())) {
            throw new IOException(node.options().groupsDirectory().getParent() + " holds the data of cluster " + stored
                    + ", and the certificates are those of cluster " + node.clusterId()
                    + ": put this node's own certificates back, or give it a new data-dir");
        }
    }

    /** @param refusals hears who was turned away, and why */
    public void start(
            Replication.Listener hosts, Supplier<List<ClusterMap.Portal>> portals, BiConsumer<String, String> refusals)
            throws IOException {
        node.start(catalog, hosts, portals, refusals);
    }

    public Catalog catalog() {
        return catalog;
    }

    public Volumes volumes() {
        return node.volumes();
    }

    public StoreMonitor monitor() {
        return node.volumes();
    }

    public ClusterView view() {
        return new Survey(node).view();
    }

    public String name() {
        return node.name();
    }

    public void answerStatusWith(StatusSource source) {
        node.statusSource = source;
    }

    /** By name, for every other node. It is empty for one that is down, too old, or takes more than twice the period. */
    public CompletableFuture<Map<String, Optional<String>>> statusOfOthers(Duration period) {
        Map<String, CompletableFuture<Optional<String>>> answers = node.map().nodes().stream()
                .map(ClusterMap.Node::name)
                .filter(name -> !name.equals(node.name()))
                .collect(Collectors.toMap(
                        name -> name,
                        name -> CompletableFuture.supplyAsync(
                                () -> statusOf(name, period.multipliedBy(2)), node.background())));
        return CompletableFuture.allOf(answers.values().toArray(CompletableFuture<?>[]::new))
                .thenApply(done -> answers.entrySet().stream()
                        .collect(Collectors.toMap(
                                Map.Entry::getKey, answer -> answer.getValue().join())));
    }

    private Optional<String> statusOf(String name, Duration timeout) {
        try {
            return node.has(Feature.NODE_STATUS) && node.gossip().reports().containsKey(name)
                    ? Optional.of(node.peers().call(name, new Request.Status(), timeout))
                    : Optional.empty();
        } catch (IOException e) {
            LOG.debug("Node {} gave no status: {}", name, e.getMessage());
            return Optional.empty();
        }
    }

    /** Has the replicas of every group compare their content, and waits for the result. */
    public Verification verify() throws IOException {
        node.require(Feature.REPLICA_DIGESTS);
        List<VerificationRound> rounds = Stream.concat(
                        Stream.of(Group.CATALOG), node.map().groups().stream().map(ClusterMap.Group::number))
                .map(number -> VerificationRound.begin(node, node.group(number)))
                .toList();
        List<Verification.GroupDigests> groups = new ArrayList<>();
        for (VerificationRound round : rounds) {
            groups.add(round.await(() -> {}));
        }
        return new Verification(groups);
    }

    /** Since the start. */
    public long copiedBytes() {
        return node.counters().copied().sum();
    }

    /** Since the start. */
    public long mendedBlocks() {
        return node.counters().mended().sum();
    }

    /** Describes one of the initiators that are logged in to the volume on another node. */
    public Optional<String> userElsewhere(long volume) {
        Request.UserOf question = new Request.UserOf(volume);
        String ofLeader;
        try {
            // Hosts write through the leader, so its silence must not pass for a no.
            ofLeader = node.groupOf(volume).onLeader(question);
        } catch (IOException e) {
            throw CatalogException.conflict("cannot tell whether the volume is attached: " + e.getMessage());
        }
        return Stream.concat(Stream.of(ofLeader), node.peers().callOthers(question).stream())
                .filter(user -> !user.isEmpty())
                .findAny();
    }

    /** @param replaces a node that is given up at once if it is down, and else once the new one has its replicas */
    public void add(String name, String address, @Nullable String replaces) throws IOException {
        catalog.refresh();
        String leaving = replaces == null || node.map().removed().contains(Names.fold(replaces))
                ? null
                : node.map().node(replaces).name();
        if (leaving != null && !isUp(leaving)) {
            requireQuorumWithout(leaving);
            ClusterChanges.Remove removal = new ClusterChanges.Remove(List.of(leaving), ClusterChanges.Loss.NODES);
            // A mistake in the new node's name must not cost the old one.
            var unused = new ClusterChanges.Add(name, address, null).applyTo(removal.applyTo(catalog.state()));
            catalog.apply(removal);
            leaving = null;
        }
        if (catalog.apply(new ClusterChanges.Add(name, address, leaving))) {
            LOG.info("Added node {}", Names.fold(name));
        }
    }

    /** Otherwise it may have the only copy of the latest writes. A group without volumes has nothing to lose. */
    private void requireQuorumWithout(String name) {
        List<String> atRisk = node.map().groups().stream()
                .filter(group -> {
                    String leader = node.group(group.number()).leader();
                    return group.holders().contains(name) && (leader == null || leader.equals(name));
                })
                .flatMap(group -> catalog.state().volumesIn(group.number()).stream())
                .toList();
        if (!atRisk.isEmpty()) {
            throw CatalogException.conflict("without node '" + name + "' there is no leader for " + Names.list(atRisk)
                    + ": wait for one, bring a node back, or delete those volumes;"
                    + " docs/cluster.md says how to give up a lost quorum");
        }
    }

    private boolean isUp(String name) {
        return node.gossip().reports().containsKey(name)
                || node.gossip().problem(name).isEmpty();
    }

    public void drain(String name, boolean drain) throws IOException {
        if (catalog.apply(new ClusterChanges.Drain(name, drain))) {
            LOG.info("Node {} is {}", Names.fold(name), drain ? "draining" : "back in service");
        }
    }

    /** With any loss, the groups that this leaves without a quorum go on without one. */
    public void remove(List<String> names, ClusterChanges.Loss loss) throws IOException {
        catalog.refresh();
        List<String> nodes = names.stream()
                .map(name -> node.map().node(name).name())
                .distinct()
                .toList();
        if (nodes.contains(node.name())) {
            throw CatalogException.conflict("a node cannot remove itself: ask another");
        }
        ClusterChanges.Remove removal = new ClusterChanges.Remove(nodes, loss);
        if (loss != ClusterChanges.Loss.NONE) {
            nodes.stream().filter(this::isUp).findAny().ifPresent(name -> {
                throw CatalogException.conflict("node '" + name + "' is up: drain it, or stop it for good first");
            });
            // The catalog may have to go on without them to take the removal, and after that there is no way back.
            var unused = removal.applyTo(catalog.state());
            node.peers().callOthers(new Request.Abandon(nodes));
            node.group(Group.CATALOG).keeper().salvage().abandon(nodes);
            awaitCatalogLeader();
        }
        catalog.apply(removal);
        LOG.info("Removed {}", String.join(", ", nodes));
        if (loss != ClusterChanges.Loss.NONE && node.has(Feature.RECONCILE_REQUEST)) {
            awaitReconciliation();
        }
    }

    /** So that the next command sees what is left. A group that takes longer is reconciled once it has a leader. */
    private void awaitReconciliation() throws IOException {
        Set<Integer> pending = node.map().groups().stream()
                .map(ClusterMap.Group::number)
                .collect(Collectors.toCollection(TreeSet::new));
        Streak waiting = new Streak();
        while (!pending.isEmpty()
                && !waiting.holds(true, node.options().patience().multipliedBy(2))) {
            Waiting.sleep(POLL);
            pending.removeIf(this::isReconciled);
        }
        catalog.refresh();
    }

    private boolean isReconciled(int group) {
        String leader = node.group(group).leader();
        try {
            return leader != null
                    && node.peers()
                            .call(
                                    leader,
                                    new Request.Reconcile(group),
                                    node.options().patience());
        } catch (IOException e) {
            LOG.debug("Group {} is not reconciled yet: {}", group, e.getMessage());
            return false;
        }
    }

    private void awaitCatalogLeader() throws IOException {
        Streak waiting = new Streak();
        while (!waiting.holds(true, node.options().patience())
                && node.group(Group.CATALOG).leader() == null) {
            Waiting.sleep(POLL);
        }
    }

    @Override
    public void close() throws IOException {
        node.close();
    }
}
