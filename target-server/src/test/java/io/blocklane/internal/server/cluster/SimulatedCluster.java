package io.blocklane.internal.server.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.api.ClusterView;
import io.blocklane.internal.api.Verification;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogChange;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.Placement;
import io.blocklane.internal.server.catalog.VolumeChanges;
import io.blocklane.internal.server.cluster.node.NodeDrives;
import io.blocklane.internal.server.cluster.node.NodeOptions;
import io.blocklane.internal.server.cluster.node.NotListeningException;
import io.blocklane.internal.server.cluster.node.RefusedException;
import io.blocklane.internal.server.cluster.node.UnansweredException;
import io.blocklane.internal.server.cluster.raft.LogConsumer;
import io.blocklane.internal.server.cluster.raft.RaftMember;
import io.blocklane.internal.server.cluster.rpc.PeerTransport;
import io.blocklane.internal.server.cluster.rpc.Request;
import io.blocklane.internal.server.store.StoreOptions;
import io.blocklane.internal.server.store.device.BlockCache;
import io.blocklane.internal.server.volume.BlockingIo;
import io.blocklane.internal.server.volume.Replication;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Whole nodes, with real stores, in the test's thread and on a {@link SteppedClock}. Only Ratis and the network are
 * models. It starts with the nodes n1, n2 and n3.
 */
final class SimulatedCluster implements AutoCloseable {
    static final List<String> FOUNDERS = List.of("n1", "n2", "n3");
    static final Duration ELECTION_TIMEOUT = Duration.ofSeconds(1);
    static final int BLOCK = Volume.PHYSICAL_BLOCK;
    static final long FILL_RATE = 1 << 20;

    static final Duration REBUILD_AFTER = Duration.ofMinutes(2);
    private static final long LOG_BYTES = 128 << 10;
    private static final Duration LONGEST_WAIT = Duration.ofMinutes(3);

    final SteppedClock clock = new SteppedClock();
    final ModelRaft raft = new ModelRaft(clock, ELECTION_TIMEOUT, this::areConnected);

    /** The rack that each node has at its next start. */
    final Map<String, String> racks = new HashMap<>();

    private final Path folder;
    private final Map<String, SimulatedNode> running = new TreeMap<>();
    private final Set<String> isolated = new HashSet<>();
    private final Set<Set<String>> cutLinks = new HashSet<>();
    private final Set<String> poweredOff = new HashSet<>();

    /** One node's view of the network, and its hosts. */
    final class SimulatedNode implements NodeNetwork, PeerTransport, Replication.Listener {
        /** By group, how many hosts are logged in. */
        final Map<Integer, Integer> hosts = new HashMap<>();

        /** The machines that are logged in to every volume. */
        final Set<String> machines = new HashSet<>();

        /** A new leader has to wait for this before it serves. */
        CompletableFuture<?> oldCommandsEnded = CompletableFuture.completedFuture(true);

        /** Runs when the node, as it stops, can no longer call others. */
        Runnable afterClose = () -> {};

        private boolean closed;
        private final String name;
        private final SteppedClock.Threads threads = clock.newThreads();
        private Cluster cluster;
        private Request.Handler handler;
        private Predicate<String> isRemoved;

        private SimulatedNode(String name) {
            this.name = name;
        }

        @Override
        public String clusterId() {
            return "0123abcd";
        }

        @Override
        public PeerTransport peers() {
            return this;
        }

        @Override
        public void listen(Request.Handler requests, Predicate<String> removed, BiConsumer<String, String> refusals) {
            handler = requests;
            isRemoved = removed;
        }

        @Override
        public RaftMember join(int group, LogConsumer replica) throws IOException {
            return raft.join(name, group, replica);
        }

        @Override
        public <R> R call(String node, String address, Request<R> request, Duration timeout) throws IOException {
            if ((!running.containsKey(node) && !poweredOff.contains(node) && !isolated.contains(name))
                    || cutLinks.contains(Set.copyOf(List.of(name, node)))) {
                throw new NotListeningException("connection refused");
            }
            if (!areConnected(name, node) || closed) {
                throw new UnansweredException("no answer");
            }
            if (running.get(node).isRemoved.test(name)) {
                throw new RefusedException("it was removed from the cluster");
            }
            return running.get(node).handler.serve(request);
        }

        @Override
        public void reconnect(String node) {}

        @Override
        public void disconnect(String node) {}

        @Override
        public void close() {
            closed = true;
            afterClose.run();
        }

        @Override
        public CompletableFuture<?> takeOver(int group) {
            return oldCommandsEnded;
        }

        @Override
        public CompletableFuture<?> takeOverArrivals(Set<Long> ids) {
            return oldCommandsEnded;
        }

        @Override
        public Set<String> hostsOf(Set<Long> ids) {
            return Set.copyOf(machines);
        }

        @Override
        public void leaderChanged(int group) {}

        @Override
        public String answer(long volume, String question) {
            throw new UnsupportedOperationException();
        }

        @Override
        public void hear(long volume, String news) {}

        @Override
        public Map<Integer, Integer> hostCounts() {
            return Map.copyOf(hosts);
        }

        @Override
        public Optional<String> userOf(long volume) {
            return Optional.empty();
        }
    }

    SimulatedCluster(Path folder) throws IOException {
        this.folder = folder;
        clock.onTick(raft::tick);
        for (String name : FOUNDERS) {
            start(name);
        }
        awaitWhole();
    }

    static String address(String node) {
        return "192.0.2." + node.substring(1);
    }

    static byte[] noise(long seed, int length) {
        byte[] bytes = new byte[length];
        new SplittableRandom(seed).nextBytes(bytes);
        return bytes;
    }

    // Nodes and the network.

    NodeOptions optionsOf(String node) {
        return new NodeOptions(
                node,
                address(node),
                FOUNDERS.stream().collect(Collectors.toMap(name -> name, SimulatedCluster::address)),
                1,
                ELECTION_TIMEOUT,
                LOG_BYTES,
                FILL_RATE,
                REBUILD_AFTER,
                racks.get(node),
                drivesOf(node),
                new StoreOptions(1 << 20, new BlockCache(1 << 20), false, 1 << 20, 1, Duration.ZERO));
    }

    private NodeDrives drivesOf(String node) {
        try {
            return new NodeDrives(folder.resolve(node));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    Path folderOf(String node, int group) {
        return optionsOf(node).directoryOf(group);
    }

    void start(String name) throws IOException {
        SimulatedNode node = new SimulatedNode(name);
        node.cluster = new Cluster(optionsOf(name), clock, node.threads, node);
        node.cluster.start(node, List::of, (who, why) -> {});
        running.put(name, node);
        poweredOff.remove(name);
    }

    void stop(String name) throws IOException {
        running.get(name).cluster.close();
        running.remove(name);
    }

    /** Stops nodes as if all at once: none hears of another's stop, and none passes the lead on. */
    void stopAbruptly(List<String> names) throws IOException {
        isolated.addAll(names);
        poweredOff.addAll(names);
        for (String name : names) {
            stop(name);
        }
        names.forEach(isolated::remove);
    }

    /** Like {@link #stopAbruptly}, but the node's machine stays up, and refuses connections. */
    void kill(String name) throws IOException {
        stopAbruptly(List.of(name));
        poweredOff.remove(name);
    }

    void setFrozen(String name, boolean frozen) {
        running.get(name).threads.frozen = frozen;
    }

    void isolate(String name) {
        isolated.add(name);
    }

    /** A firewall rejects the calls between two nodes, and both still reach the rest. */
    void cutLink(String one, String other) {
        cutLinks.add(Set.of(one, other));
    }

    void healNetwork() {
        cutLinks.clear();
        isolated.clear();
    }

    private boolean areConnected(String one, String other) {
        return !cutLinks.contains(Set.copyOf(List.of(one, other)))
                && Stream.of(one, other)
                        .allMatch(name -> running.containsKey(name)
                                && !running.get(name).threads.frozen
                                && (one.equals(other) || !isolated.contains(name)));
    }

    SimulatedNode simulated(String name) {
        return running.get(name);
    }

    Cluster node(String name) {
        return running.get(name).cluster;
    }

    List<String> reachableNodes() {
        return running.keySet().stream()
                .filter(name -> areConnected(name, name) && !isolated.contains(name))
                .toList();
    }

    Cluster anyNode() {
        return node(reachableNodes().get(0));
    }

    static List<String> othersThan(String node) {
        return FOUNDERS.stream().filter(name -> !name.equals(node)).toList();
    }

    // Time.

    /** Advances the clock until the condition holds, and returns how long that took. */
    Duration advanceUntil(String what, BooleanSupplier condition) {
        long start = clock.nanoTime();
        while (!condition.getAsBoolean()) {
            assertThat(Duration.ofNanos(clock.nanoTime() - start))
                    .as(() -> "the wait for " + what + ", in " + anyNode().view())
                    .isLessThan(LONGEST_WAIT);
            clock.sleep(SteppedClock.TICK);
        }
        return Duration.ofNanos(clock.nanoTime() - start);
    }

    void awaitWhole() {
        // The nodes' reports have to be newer than whatever the test has just done.
        clock.sleep(ELECTION_TIMEOUT);
        advanceUntil(
                "a whole cluster",
                () -> running.values().stream()
                        .flatMap(node -> node.cluster.view().groups().stream())
                        .allMatch(group -> group.state() == ClusterView.GroupState.OK
                                && group.members().stream().allMatch(member -> member.works() && member.lag() == 0)));
    }

    void assertReplicasAreEqual() throws IOException {
        awaitWhole();
        assertThat(anyNode().queries().verify().groups()).allMatch(Verification.GroupDigests::equal);
    }

    // Volumes.

    CatalogState catalog() {
        return anyNode().catalog().state();
    }

    void apply(CatalogChange change) throws IOException {
        anyNode().catalog().apply(change);
    }

    /** Returns its group. */
    int createVolume(String name, long size, int replicas) throws IOException {
        apply(new VolumeChanges.Create(
                name,
                Catalog.newWwid(),
                size,
                512,
                false,
                null,
                anyNode().catalog().placement(replicas, null, null)));
        awaitWhole();
        return catalog().volume(name).group();
    }

    void snapshot(String... names) throws IOException {
        SortedMap<String, String> wwids = new TreeMap<>();
        Stream.of(names).forEach(name -> wwids.put(name, Catalog.newWwid()));
        apply(new VolumeChanges.Snapshot(wwids, 0));
    }

    /** Runs the action once, as soon as any node's copy of the catalog meets the condition. */
    void once(Predicate<CatalogState> condition, Runnable action) {
        AtomicBoolean done = new AtomicBoolean();
        for (SimulatedNode node : running.values()) {
            Catalog catalog = node.cluster.catalog();
            catalog.onChange(() -> {
                if (condition.test(catalog.state()) && !done.getAndSet(true)) {
                    action.run();
                }
            });
        }
    }

    void clone(String name, String snapshot) throws IOException {
        apply(new VolumeChanges.Create(
                name,
                Catalog.newWwid(),
                catalog().volume(snapshot).spec().size(),
                512,
                false,
                snapshot,
                Placement.DEFAULT));
    }

    ClusterView.GroupView view(String asker, int group) {
        return node(asker).view().groups().stream()
                .filter(one -> one.number() == group)
                .findAny()
                .orElseThrow();
    }

    ClusterView.MemberView view(String asker, int group, String member) {
        return view(asker, group).members().stream()
                .filter(one -> one.node().equals(member))
                .findAny()
                .orElseThrow();
    }

    Volume volumeOn(String node, String name) {
        return node(node).catalog().volume(node(node).catalog().state().volume(name));
    }

    Replication.Role roleOf(String node, String volume) {
        return volumeOn(node, volume).replication().role();
    }

    /** Waits for a leader that the majority can reach. */
    String leaderOf(String volume) {
        Supplier<Optional<String>> leader = () -> reachableNodes().stream()
                .filter(name -> node(name).catalog().state().volumes().containsKey(volume)
                        && roleOf(name, volume) == Replication.Role.LEADER)
                .findAny();
        advanceUntil("a leader of " + volume, () -> leader.get().isPresent());
        return leader.get().orElseThrow();
    }

    VolumeIo.Status attempt(String node, String volume, VolumeIo.Op op) {
        return new BlockingIo(volumeOn(node, volume), BLOCK).attempt(op, 0, BLOCK);
    }

    void write(String volume, long offset, byte[] data) throws IOException {
        new BlockingIo(volumeOn(leaderOf(volume), volume), data.length).write(offset, ByteBuffer.wrap(data));
    }

    void discard(String volume, long offset, int length) throws IOException {
        new BlockingIo(volumeOn(leaderOf(volume), volume), BLOCK).discard(offset, length);
    }

    byte[] read(String volume, long offset, int length) throws IOException {
        byte[] data = new byte[length];
        new BlockingIo(volumeOn(leaderOf(volume), volume), length)
                .read(offset, length)
                .get(data);
        return data;
    }

    /** Overwrites the first block until the running nodes have purged every entry that their logs have now. */
    void outrunTheLog(String volume) throws IOException {
        int group = catalog().volume(volume).group();
        long last =
                raft.member(leaderOf(volume), group).orElseThrow().lastEntry().getIndex();
        while (running.keySet().stream()
                .flatMap(name -> raft.member(name, group).stream())
                .anyMatch(member -> member.logStart() <= last + 1)) {
            write(volume, 0, noise(clock.nanoTime(), 8 * BLOCK));
            clock.sleep(SteppedClock.TICK.multipliedBy(4));
        }
    }

    @Override
    public void close() throws IOException {
        List.copyOf(running.keySet()).forEach(name -> setFrozen(name, false));
        stopAbruptly(List.copyOf(running.keySet()));
    }
}
