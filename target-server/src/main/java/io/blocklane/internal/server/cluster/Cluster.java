package io.blocklane.internal.server.cluster;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.api.ClusterView;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogChange;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.ClusterChanges;
import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.cluster.group.DiskWatchdog;
import io.blocklane.internal.server.cluster.group.EarlyElection;
import io.blocklane.internal.server.cluster.group.Group;
import io.blocklane.internal.server.cluster.group.LogTrimmer;
import io.blocklane.internal.server.cluster.group.ReplicaBootstrap;
import io.blocklane.internal.server.cluster.group.ReplicaDuties;
import io.blocklane.internal.server.cluster.group.ReplicaLifecycle;
import io.blocklane.internal.server.cluster.group.ReplicaReporter;
import io.blocklane.internal.server.cluster.group.StallDetector;
import io.blocklane.internal.server.cluster.membership.CatalogCopy;
import io.blocklane.internal.server.cluster.membership.CatalogWriter;
import io.blocklane.internal.server.cluster.membership.Feature;
import io.blocklane.internal.server.cluster.membership.Gossip;
import io.blocklane.internal.server.cluster.membership.Heartbeats;
import io.blocklane.internal.server.cluster.membership.LeaderPlacement;
import io.blocklane.internal.server.cluster.membership.LostReplicas;
import io.blocklane.internal.server.cluster.membership.Membership;
import io.blocklane.internal.server.cluster.membership.MembershipController;
import io.blocklane.internal.server.cluster.membership.NodeIdentity;
import io.blocklane.internal.server.cluster.membership.QuorumRecovery;
import io.blocklane.internal.server.cluster.membership.ReplicationLag;
import io.blocklane.internal.server.cluster.move.MoveContext;
import io.blocklane.internal.server.cluster.move.Mover;
import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.node.NodeDrives;
import io.blocklane.internal.server.cluster.node.NodeOptions;
import io.blocklane.internal.server.cluster.node.NodeQuestion;
import io.blocklane.internal.server.cluster.node.NodeThreads;
import io.blocklane.internal.server.cluster.node.NodeTrust;
import io.blocklane.internal.server.cluster.node.SystemThreads;
import io.blocklane.internal.server.cluster.node.TransferBuffers;
import io.blocklane.internal.server.cluster.replica.LocalReplica;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.cluster.resync.AbandonedResyncs;
import io.blocklane.internal.server.cluster.resync.BlockRepair;
import io.blocklane.internal.server.cluster.resync.Rebuild;
import io.blocklane.internal.server.cluster.resync.RepairCounters;
import io.blocklane.internal.server.cluster.resync.ReplicaVerifier;
import io.blocklane.internal.server.cluster.resync.ResyncRunner;
import io.blocklane.internal.server.cluster.resync.ResyncSources;
import io.blocklane.internal.server.cluster.rpc.NodeReport;
import io.blocklane.internal.server.cluster.rpc.Peers;
import io.blocklane.internal.server.cluster.rpc.Request;
import io.blocklane.internal.server.common.Clock;
import io.blocklane.internal.server.common.Closeables;
import io.blocklane.internal.server.common.Futures;
import io.blocklane.internal.server.common.PeriodicTask;
import io.blocklane.internal.server.common.SystemClock;
import io.blocklane.internal.server.volume.Drives;
import io.blocklane.internal.server.volume.PoolSpace;
import io.blocklane.internal.server.volume.Replication;
import io.blocklane.internal.server.volume.StoreMonitor;
import io.blocklane.internal.server.volume.Volumes;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.ratis.util.FileUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * This server as a node of a cluster. This class builds the node's components, wires them together and drives them from
 * one ticker thread. No component holds a reference to this class.
 *
 * <p>After construction the node answers from its own copy of the catalog. It talks to other nodes only after
 * {@link #start}.
 */
public final class Cluster implements Closeable {
    private static final Logger LOG = LoggerFactory.getLogger(Cluster.class);
    private static final Duration UPKEEP_INTERVAL = Duration.ofMillis(500);
    private static final Duration LIFECYCLE_INTERVAL = Duration.ofMillis(200);
    private static final String VERSION =
            String.valueOf(Cluster.class.getPackage().getImplementationVersion());

    /** The parts that need the storage protocols, which exist only at {@link #start}. */
    private record Started(Replication.Listener hosts, RequestServer requests, Mover mover) {}

    private final NodeContext node;
    private final NodeNetwork network;
    private final NodeIdentity identity;
    private final CatalogCopy catalogCopy;
    private final LocalReplica catalogReplica;
    private final Membership membership;
    private final Gossip gossip;
    private final Peers peers;
    private final Heartbeats heartbeats;
    private final Groups groups = new Groups(this::buildGroup);
    private final RepairCounters counters = new RepairCounters();
    private final TransferBuffers buffers = new TransferBuffers();
    private final ClusterHome catalogHome;
    private final ClusterVolumes volumes;
    private final Catalog catalog;
    private volatile @Nullable Started started;
    private volatile boolean stopping;
    private volatile NodeQuestion.Answerer api = question -> {
        throw new IOException("the node is still starting");
    };

    public Cluster(NodeOptions options, NodeTrust trust) throws IOException {
        this(options, SystemClock.INSTANCE, new SystemThreads(), new GrpcNetwork(options, trust));
    }

    Cluster(NodeOptions options, Clock clock, NodeThreads threads, NodeNetwork network) throws IOException {
        this.network = network;
        node = new NodeContext(options, clock, threads, () -> stopping);
        identity = new NodeIdentity(options.groupsDirectory());
        catalogCopy = new CatalogCopy(
                node,
                options.isFounder() ? ClusterChanges.found(network.clusterId(), options.peers()) : CatalogState.EMPTY);
        catalogReplica = new LocalReplica(options.name(), ClusterMap.CATALOG_GROUP);
        membership = new Membership(options, catalogCopy);
        gossip = new Gossip(node, membership);
        peers = new Peers(node, gossip, network.peers(), this::serve);
        heartbeats = new Heartbeats(node, identity, gossip, peers, network);
        catalogHome = new ClusterHome(node, catalogCopy, groups, gossip, peers);
        volumes = new ClusterVolumes(node, catalogCopy, membership, groups, gossip, peers, buffers);
        catalog = new Catalog(catalogHome, volumes);
        catalog.onChange(() -> groups.all().forEach(Group::reviewHeldWrites));
        try {
            open();
        } catch (IOException | RuntimeException e) {
            close();
            throw e;
        }
    }

    private GroupParts buildGroup(int number) {
        LocalReplica local =
                number == ClusterMap.CATALOG_GROUP ? catalogReplica : new LocalReplica(node.name(), number);
        ReplicationLag lag = new ReplicationLag(gossip, number, node);
        QuorumRecovery quorumRecovery = new QuorumRecovery(node, number, membership, gossip);
        ResyncSources sources = new ResyncSources(node, number, gossip);
        ResyncRunner resyncs = new ResyncRunner(node, number, catalogCopy, gossip, peers, sources, counters);
        Rebuild rebuild = new Rebuild(node, number, catalogCopy, sources);
        ReplicaVerifier verifier = new ReplicaVerifier(node, number, catalogCopy, gossip, peers, lag);
        BlockRepair blockRepair = new BlockRepair(node, local, membership, gossip, peers, rebuild, buffers, counters);
        Group group = new Group(
                node,
                local,
                membership,
                gossip,
                peers,
                lag,
                blockRepair,
                () -> requireNonNull(started).hosts());
        ReplicaBootstrap bootstrap = new ReplicaBootstrap(
                node, number, identity, catalogReplica, membership, gossip, sources, quorumRecovery);
        ReplicaDuties duties = new ReplicaDuties(
                node,
                group,
                membership,
                new LogTrimmer(node, number, gossip, () -> volumes.availableFor(number) > 0),
                new AbandonedResyncs(node, number, gossip),
                verifier,
                sources,
                quorumRecovery,
                new StallDetector(node, group, gossip),
                new MembershipController(node, number, membership, gossip, this::record),
                new LeaderPlacement(node, number, membership, gossip));
        ReplicaLifecycle lifecycle = new ReplicaLifecycle(
                node, group, catalogCopy, network, bootstrap, duties, resyncs, rebuild, verifier, quorumRecovery);
        return new GroupParts(
                group,
                lifecycle,
                new ReplicaReporter(group, membership, lifecycle, verifier, resyncs),
                verifier,
                quorumRecovery,
                new EarlyElection(node, local, gossip, heartbeats),
                List.of(
                        node.every(LIFECYCLE_INTERVAL, lifecycle::step),
                        node.every(
                                node.options().electionTimeout().dividedBy(2), new DiskWatchdog(node, local)::check)));
    }

    /** Loads this node's copy of the catalog, and finds the folders of its other replicas. */
    private void open() throws IOException {
        // If the catalog's store is damaged, the lifecycle later rebuilds it from the other nodes.
        groups.parts(ClusterMap.CATALOG_GROUP).lifecycle().open();
        identity.load(catalogReplica.replica());
        requireOwnData();
        NodeDrives drives = node.options().drives();
        drives.start();
        drives.placedGroups().forEach(groups::get);
        for (NodeDrives.Drive drive : drives.all()) {
            Path folder = NodeOptions.groupsIn(drive.directory());
            if (drives.lookOf(drive).state() == Drives.State.ONLINE && Files.exists(folder)) {
                findReplicas(folder);
            }
        }
    }

    private void findReplicas(Path groupsFolder) throws IOException {
        try (Stream<Path> folders = Files.list(groupsFolder)) {
            for (Path folder : folders.toList()) {
                String name = folder.getFileName().toString();
                if (name.endsWith(ReplicaLifecycle.DELETED_SUFFIX)) {
                    FileUtils.deleteFully(folder);
                } else if (name.matches("\\d{1,9}")) {
                    groups.get(Integer.parseInt(name));
                }
            }
        }
    }

    /**
     * Refuses to start on another cluster's data. With another cluster's certificates, this node would take its logs
     * into that cluster's groups. The id in the catalog cannot be used for this check, since restoring a catalog
     * replaces it.
     */
    private void requireOwnData() throws IOException {
        Replica replica = catalogReplica.replica();
        // A replica that does not open is rebuilt from the cluster that the certificates name.
        String stored = replica == null ? network.clusterId() : replica.bindToCluster(network.clusterId());
        if (!stored.equals(network.clusterId())) {
            throw new IOException(node.options().groupsDirectory().getParent() + " holds the data of cluster " + stored
                    + ", and the certificates are those of cluster " + network.clusterId()
                    + ": put this node's own certificates back, or give it a new data-dir");
        }
    }

    /**
     * Starts to serve the other nodes, and starts the ticker.
     *
     * @param refusals is told which nodes were refused, and why
     */
    public void start(
            Replication.Listener hosts, Supplier<List<ClusterMap.Portal>> portals, BiConsumer<String, String> refusals)
            throws IOException {
        NodeAdmission admission = new NodeAdmission(node.clock(), membership, refusals);
        Reconciler reconciler = new Reconciler(catalog, catalogHome, membership, groups);
        RequestServer.NodeAnswers answers = new RequestServer.NodeAnswers() {
            @Override
            public NodeReport hello(Request.Hello hello) throws IOException {
                admission.admit(hello);
                return report(hosts);
            }

            @Override
            public String answer(NodeQuestion question) throws IOException {
                return api.answer(question);
            }
        };
        Mover mover = new Mover(new MoveContext(node, catalog, catalogCopy, gossip, groups::get, hosts));
        PauseWatchdog pauses = new PauseWatchdog(node, catalog, groups);
        started = new Started(
                hosts,
                new RequestServer(node.clock(), answers, groups, catalogCopy, catalogHome, reconciler, volumes, hosts),
                mover);
        network.listen(this::serve, admission::isRemoved, admission::noteRefusal);
        PeriodicTask upkeep = node.every(
                UPKEEP_INTERVAL,
                new CatalogUpkeep(
                        node,
                        identity,
                        membership,
                        gossip,
                        groups.catalog(),
                        this::record,
                        portals,
                        catalogHome,
                        reconciler,
                        new LostReplicas(node, membership, gossip))::run);
        node.threads().startTicker(() -> {
            heartbeats.tick();
            tickGroups();
            upkeep.tick();
            mover.tick();
            pauses.tick();
        });
    }

    private void tickGroups() {
        membership.map().groups().forEach(plan -> groups.get(plan.number()));
        for (GroupParts parts : groups.allParts()) {
            parts.tasks().forEach(PeriodicTask::tick);
            parts.earlyElection().tick();
            int number = parts.group().number();
            if (number == ClusterMap.CATALOG_GROUP
                    || membership.map().group(number).isPresent()) {
                parts.group().refresh();
                parts.group().reviewHeldWrites();
            }
        }
    }

    private <R> R serve(Request<R> request) throws IOException {
        return requireNonNull(started).requests().serve(request);
    }

    private NodeReport report(Replication.Listener hosts) {
        Map<Integer, NodeReport.ReplicaReport> replicas = new HashMap<>();
        groups.allParts()
                .forEach(parts -> parts.reporter()
                        .report()
                        .ifPresent(part -> replicas.put(parts.group().number(), part)));
        PoolSpace space = volumes.usedAndAvailable();
        return new NodeReport(
                VERSION,
                space.used(),
                space.available(),
                replicas,
                hosts.hostCounts(),
                catalogCopy.version(),
                membership.addresses(),
                Feature.SUPPORTED_LEVEL,
                volumes.withoutRoom(replicas.keySet()),
                membership.addresses().keySet().stream()
                        .filter(name -> !gossip.reports().containsKey(name))
                        .toList(),
                requireNonNull(started).mover().reports());
    }

    /** Implements {@link CatalogWriter}: tries the change once, in the background. */
    private CompletableFuture<?> record(CatalogChange change) {
        return CompletableFuture.runAsync(
                () -> {
                    try {
                        catalog.apply(change);
                    } catch (IOException | CatalogException e) {
                        LOG.debug("The catalog has not taken {}: {}", change, e.getMessage());
                    }
                },
                node.background());
    }

    public String name() {
        return node.name();
    }

    public Catalog catalog() {
        return catalog;
    }

    public Volumes volumes() {
        return volumes;
    }

    public StoreMonitor monitor() {
        return volumes;
    }

    public Drives drives() {
        return new ClusterDrives(node, membership, groups);
    }

    public RepairCounters repairs() {
        return counters;
    }

    public ClusterView view() {
        return new ClusterSurvey(node, network.clusterId(), membership, gossip, groups).view();
    }

    /** Like {@link #view}, after asking every node for its report. */
    public ClusterView freshView() {
        heartbeats.refresh(membership.addresses().keySet());
        return view();
    }

    public NodeChanges nodes() {
        return new NodeChanges(node, catalog, membership, groups, gossip, peers);
    }

    public VolumeMoves moves() {
        return new VolumeMoves(catalog, membership, groups, gossip);
    }

    public ClusterQueries queries() {
        return new ClusterQueries(node, membership, groups, gossip, peers);
    }

    /**
     * Registers what answers the other nodes' APIs. The REST API starts after the node, so it calls this once it can
     * answer.
     */
    public void answerQuestionsWith(NodeQuestion.Answerer answerer) {
        api = answerer;
    }

    /** Hands this node's leads to other nodes, and takes no more. Hosts pause least if their connections outlast this. */
    public synchronized void resign() {
        if (stopping) {
            return;
        }
        stopping = true;
        node.threads().stopTicker();
        network.peers().close();
        node.clock()
                .join(Futures.all(groups.allParts().stream()
                        .map(parts -> CompletableFuture.runAsync(
                                () -> PeriodicTask.guard(() -> {
                                    parts.tasks().forEach(PeriodicTask::finish);
                                    parts.lifecycle().resign();
                                }),
                                node.background()))));
    }

    @Override
    public void close() throws IOException {
        resign();
        List<Closeable> open = new ArrayList<>();
        groups.allParts().forEach(parts -> open.add(parts.lifecycle()::close));
        Optional.ofNullable(started).ifPresent(parts -> open.add(parts.mover()::finish));
        open.add(network);
        open.add(node.threads()::close);
        Closeables.closeAll(open);
    }
}
