package io.blocklane.internal.target.cluster;

import io.blocklane.internal.target.catalog.Catalog;
import io.blocklane.internal.target.catalog.CatalogException;
import io.blocklane.internal.target.catalog.ClusterChanges;
import io.blocklane.internal.target.catalog.ClusterMap;
import io.blocklane.internal.target.catalog.Names;
import io.blocklane.internal.target.volume.Replication;
import io.blocklane.internal.target.volume.StoreMonitor;
import io.blocklane.internal.target.volume.Volumes;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A node, for the rest of the server: its catalog, its volumes, and what an administrator can do to the cluster. */
public final class Cluster implements Closeable {
    private static final Logger LOG = LoggerFactory.getLogger(Cluster.class);

    private final Node node;
    private final Catalog catalog;

    /** It answers from its own copy of the catalog at once, and finds the other nodes after {@link #start}. */
    public Cluster(NodeOptions options, NodeTrust trust) throws IOException {
        node = new Node(options, trust);
        catalog = new Catalog(node.catalog(), node.volumes());
        try {
            node.open();
        } catch (IOException | RuntimeException e) {
            node.close();
            throw e;
        }
    }

    /** @param refusals hears who was turned away, and why */
    public void start(Replication.Listener hosts, List<ClusterMap.Portal> portals, BiConsumer<String, String> refusals)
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

    /** Otherwise it may have the only copy of the latest writes. */
    private void requireQuorumWithout(String name) {
        for (ClusterMap.Group group : node.map().groups()) {
            String leader = node.group(group.number()).leader();
            if (group.holders().contains(name) && (leader == null || leader.equals(name))) {
                throw CatalogException.conflict("group " + group.number() + " has no leader without node '" + name
                        + "': wait for one, or bring a node back; docs/cluster.md says how to give up a lost quorum");
            }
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
    }

    private void awaitCatalogLeader() throws IOException {
        Streak waiting = new Streak();
        while (!waiting.holds(true, node.options().patience())
                && node.group(Group.CATALOG).leader() == null) {
            Waiting.sleep(Duration.ofMillis(100));
        }
    }

    @Override
    public void close() throws IOException {
        node.close();
    }
}
