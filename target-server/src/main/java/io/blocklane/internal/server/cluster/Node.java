package io.blocklane.internal.server.cluster;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogChange;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.ClusterChanges;
import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.common.Closeables;
import io.blocklane.internal.server.volume.PoolSpace;
import io.blocklane.internal.server.volume.Replication;
import io.blocklane.internal.server.volume.VolumeSpec;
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
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.ratis.util.FileUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** This server as a node of a cluster: the parts that replicate, and the clock that drives them. */
final class Node implements Closeable {
    private static final Logger LOG = LoggerFactory.getLogger(Node.class);
    private static final long TICK_MILLIS = 50;
    private static final Duration UPKEEP = Duration.ofMillis(500);
    private static final Duration REFUSAL_INTERVAL = Duration.ofSeconds(10);
    private static final String VERSION = String.valueOf(Node.class.getPackage().getImplementationVersion());

    /**
     * Since the start.
     *
     * @param copied bytes
     * @param mended blocks
     */
    record Counters(LongAdder copied, LongAdder mended) {}

    /** Set once the server's API exists, which is after the node has started. */
    volatile Cluster.StatusSource statusSource = () -> {
        throw new IOException("the node is still starting");
    };

    /** What it has once it is started. */
    private record Running(
            Catalog changes,
            Replication.Listener hosts,
            Supplier<List<ClusterMap.Portal>> portals,
            Reconciler reconciler) {}

    private final NodeOptions options;
    private final NodeTrust trust;
    private final ExecutorService background = Executors.newCachedThreadPool(task -> new Thread(task, "cluster"));
    private final ScheduledExecutorService ticker =
            Executors.newSingleThreadScheduledExecutor(task -> new Thread(task, "cluster-ticker"));
    private final Map<Integer, Group> groups = new ConcurrentSkipListMap<>();
    private final Counters counters = new Counters(new LongAdder(), new LongAdder());
    private final Buffers buffers = new Buffers();
    private final SharedCatalog catalog;
    private final ClusterVolumes volumes;
    private final Peers peers;
    private final Gossip gossip;
    private final Chore upkeep;
    private final NodeIdentity identity;
    private volatile @Nullable Running running;
    private volatile @Nullable Raft raft;
    private volatile boolean stopping;

    Node(NodeOptions options, NodeTrust trust) {
        this.options = options;
        this.trust = trust;
        identity = new NodeIdentity(options.groupsDirectory());
        catalog = new SharedCatalog(
                this,
                options.isFounder() ? ClusterChanges.found(trust.clusterId(), options.peers()) : CatalogState.EMPTY);
        volumes = new ClusterVolumes(this);
        peers = new Peers(this, trust);
        gossip = new Gossip(this);
        upkeep = new Chore(background, UPKEEP, this::keepEntry);
    }

    /** Loads this node's copy of the catalog, and finds its other replicas. */
    void open() throws IOException {
        // If its store is damaged, the keeper rebuilds it from the other nodes.
        identity.load(group(Group.CATALOG).keeper().open());
        try (Stream<Path> folders = Files.list(options.groupsDirectory())) {
            for (Path folder : folders.toList()) {
                String name = folder.getFileName().toString();
                if (name.endsWith(Keeper.DOOMED)) {
                    FileUtils.deleteFully(folder);
                } else if (name.matches("\\d{1,9}")) {
                    group(Integer.parseInt(name));
                }
            }
        }
    }

    void start(
            Catalog changes,
            Replication.Listener hosts,
            Supplier<List<ClusterMap.Portal>> portals,
            BiConsumer<String, String> refusals)
            throws IOException {
        running = new Running(changes, hosts, portals, new Reconciler(this, changes));
        // A refused node tries again and again.
        AtomicLong due = new AtomicLong(System.nanoTime());
        trust.onRefusal((who, why) -> {
            if (System.nanoTime() - due.get() >= 0) {
                due.set(System.nanoTime() + REFUSAL_INTERVAL.toNanos());
                refusals.accept(who, why);
            }
        });
        raft = new Raft(options, trust.forGrpc(), (server, types) -> peers.addTo(server));
        var unused =
                ticker.scheduleWithFixedDelay(() -> Chore.guard(this::tick), 0, TICK_MILLIS, TimeUnit.MILLISECONDS);
    }

    private void tick() {
        gossip.tick();
        map().groups().forEach(plan -> group(plan.number()));
        for (Group group : groups.values()) {
            group.keeper().tick();
            if (group.number() == Group.CATALOG || map().group(group.number()).isPresent()) {
                group.refresh();
            }
        }
        upkeep.tick();
    }

    /** Keeps the catalog's entry for this node true, raises the feature level, and takes out the nodes that have finished leaving. */
    private void keepEntry() {
        if (group(Group.CATALOG).leader() == null
                || group(Group.CATALOG).keeper().member() == null) {
            return;
        }
        List<ClusterMap.Portal> portals = requireNonNull(running).portals().get();
        if (map().find(name())
                .filter(own ->
                        !own.directory().equals(identity.id()) || !own.portals().equals(portals))
                .isPresent()) {
            record(new ClusterChanges.Announce(name(), identity.id(), portals)).join();
        }
        if (group(Group.CATALOG).serving() != null) {
            FeatureLevel.of(this).raise().ifPresent(raise -> record(raise).join());
        }
        catalog.fences().liftAbandoned();
        reconciler().run();
        for (ClusterMap.Node other : map().nodes()) {
            if (other.state() == ClusterMap.State.LEAVING
                    && !other.name().equals(name())
                    && group(Group.CATALOG).serving() != null
                    && map().nodes().stream().noneMatch(node -> node.state() == ClusterMap.State.JOINING)
                    && map().groups().stream().noneMatch(plan -> plan.involves(other.name()))) {
                record(new ClusterChanges.Remove(List.of(other.name()), ClusterChanges.Loss.NONE))
                        .join();
            }
        }
    }

    /** In the background. Whoever needs the change asks again if it is not made. */
    CompletableFuture<?> record(CatalogChange change) {
        return CompletableFuture.runAsync(
                () -> {
                    try {
                        requireNonNull(running).changes().apply(change);
                    } catch (IOException | CatalogException e) {
                        LOG.debug("The catalog has not taken {}: {}", change, e.getMessage());
                    }
                },
                background);
    }

    /** A node that has lost its disk has forgotten what it voted for and acknowledged, and must not pass for itself. */
    void admit(String name, String directory, int level) throws RefusedException {
        Optional<String> tooOld = FeatureLevel.refusal(map(), name, level);
        if (tooOld.isPresent()) {
            trust.refuse(name, tooOld.get());
            throw new RefusedException(tooOld.get());
        }
        if (map().find(name)
                .filter(node -> !node.directory().isEmpty() && !node.directory().equals(directory))
                .isPresent()) {
            String reason = "node " + name
                    + " does not have the data directory that it joined with: put that back, or use `blocklane cluster replace`";
            trust.refuse(name, reason);
            throw new RefusedException(reason);
        }
    }

    NodeReport report() {
        Map<Integer, NodeReport.Part> replicas = new HashMap<>();
        groups.forEach((number, group) -> group.keeper().report().ifPresent(part -> replicas.put(number, part)));
        PoolSpace space = volumes.space();
        return new NodeReport(
                VERSION,
                space.used(),
                space.available(),
                replicas,
                hosts().hostCounts(),
                catalog.version(),
                addresses(),
                Feature.SUPPORTED_LEVEL);
    }

    /** Whether every node can read what the feature stores and sends. Once true, it stays true. */
    boolean has(Feature feature) {
        return map().level() >= feature.level();
    }

    /** @throws CatalogException that names the nodes to upgrade, unless the cluster {@link #has} the feature */
    void require(Feature feature) {
        FeatureLevel.of(this).require(feature);
    }

    boolean hasRoom() {
        return volumes.space().available() > 0;
    }

    String name() {
        return options.name();
    }

    String clusterId() {
        return trust.clusterId();
    }

    NodeIdentity identity() {
        return identity;
    }

    NodeOptions options() {
        return options;
    }

    ClusterMap map() {
        return catalog.state().cluster();
    }

    /** Of every node, by name. Until it has the catalog, one that joins goes by its configuration. */
    Map<String, String> addresses() {
        Map<String, String> addresses = new TreeMap<>(map().nodes().isEmpty() ? options.peers() : Map.of());
        map().nodes().forEach(node -> addresses.put(node.name(), node.address()));
        addresses.put(name(), options.address());
        return addresses;
    }

    Group group(int number) {
        return groups.computeIfAbsent(number, unused -> new Group(this, number));
    }

    Group groupOf(long volume) {
        return group(VolumeSpec.groupOf(volume));
    }

    Stream<Group> groups() {
        return groups.values().stream();
    }

    SharedCatalog catalog() {
        return catalog;
    }

    ClusterVolumes volumes() {
        return volumes;
    }

    Peers peers() {
        return peers;
    }

    Gossip gossip() {
        return gossip;
    }

    Raft raft() {
        return requireNonNull(raft);
    }

    Replication.Listener hosts() {
        return requireNonNull(running).hosts();
    }

    Reconciler reconciler() {
        return requireNonNull(running).reconciler();
    }

    Executor background() {
        return background;
    }

    Buffers buffers() {
        return buffers;
    }

    Counters counters() {
        return counters;
    }

    boolean isStopping() {
        return stopping;
    }

    @Override
    public void close() throws IOException {
        stopping = true;
        CompletableFuture.runAsync(ticker::shutdown, ticker).join();
        peers.close();
        inParallel(group -> group.keeper().resign());
        List<Closeable> parts = new ArrayList<>();
        groups().forEach(group -> parts.add(group.keeper()::close));
        Optional.ofNullable(raft).ifPresent(parts::add);
        parts.add(catalog::close);
        parts.add(background::shutdown);
        parts.add(trust::forgetListener);
        Closeables.closeAll(parts);
    }

    private void inParallel(Consumer<Group> action) {
        groups().map(group -> CompletableFuture.runAsync(() -> Chore.guard(() -> action.accept(group)), background))
                .toList()
                .forEach(CompletableFuture::join);
    }
}
