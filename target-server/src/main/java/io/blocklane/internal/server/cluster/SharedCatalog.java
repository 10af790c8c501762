package io.blocklane.internal.server.cluster;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.server.catalog.Access;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.CatalogHome;
import io.blocklane.internal.server.catalog.CatalogRecords;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.ClusterChanges;
import io.blocklane.internal.server.catalog.ClusterMap;
import io.blocklane.internal.server.catalog.Header;
import io.blocklane.internal.server.volume.Records;
import io.blocklane.internal.server.volume.Replication;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The catalog in a group of its own. Any node works a change out, and the leader takes it if none came between. */
final class SharedCatalog implements CatalogHome, AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(SharedCatalog.class);
    private static final String VERSION = "version";
    private static final int REMEMBERED_WRITERS = 64;
    /** Below the 4 MiB that Ratis takes in one entry, even with every quote escaped. */
    private static final int MAX_CHANGE_CHARS = 2 << 20;

    /** @param writers of the latest changes */
    record Version(
            @JsonProperty("number") long number,
            @JsonProperty("writers") List<String> writers) {}

    private record Known(CatalogState state, Version version) {}

    private final Node node;
    private final List<Runnable> listeners = new CopyOnWriteArrayList<>();
    /** The listeners wait for hosts' commands, which the log's thread must not. */
    private final ExecutorService enforcer = Executors.newSingleThreadExecutor(task -> new Thread(task, "catalog"));

    private final CatalogState initial;
    private volatile boolean erased;
    private final Fences fences;
    private volatile Known known;
    private volatile long enforced;

    SharedCatalog(Node node, CatalogState initial) {
        this.node = node;
        this.initial = initial;
        fences = new Fences(node);
        known = new Known(initial, new Version(0, List.of()));
    }

    /** From the replica, as it applies them. */
    void follow(List<Records.Edit> edits) {
        try {
            for (Records.Edit edit : edits) {
                if (edit instanceof Records.Put put && put.key().equals(VERSION)) {
                    Version version = Replica.JSON.readValue(put.value(), Version.class);
                    CatalogState next = CatalogRecords.apply(erased ? initial : state(), edits);
                    Optional<String> tooOld =
                            FeatureLevel.refusal(next.cluster(), node.name(), Feature.SUPPORTED_LEVEL);
                    if (tooOld.isPresent()) {
                        throw new IOException(tooOld.get());
                    }
                    known = new Known(next, version);
                    erased = false;
                    enforcer.execute(() -> enforce(version.number()));
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e.getMessage(), e);
        }
    }

    /** The replica has been erased. What it last had stays in force until its copy brings every record anew. */
    void expectAllRecords() {
        erased = true;
    }

    private void enforce(long version) {
        listeners.forEach(Chore::guard);
        synchronized (this) {
            enforced = version;
            notifyAll();
        }
    }

    /** Returns once this node's hosts are held to that version. */
    synchronized void awaitEnforced(long version) throws IOException {
        Waiting.until(
                this,
                () -> enforced >= version,
                node.options().patience(),
                "node " + node.name() + " is behind with the catalog");
    }

    /** The version that this node's hosts are held to. */
    long enforced() {
        return enforced;
    }

    Fences fences() {
        return fences;
    }

    long version() {
        return known.version().number();
    }

    @Override
    public String node() {
        return node.name();
    }

    @Override
    public CatalogState state() {
        return known.state();
    }

    @Override
    public void onChange(Runnable listener) {
        listeners.add(listener);
    }

    @Override
    public void catchUp() throws IOException {
        awaitEnforced(node.group(Group.CATALOG).onLeader(new Request.CatalogVersion()));
    }

    @Override
    public boolean hasQuorum() {
        return node.group(Group.CATALOG).role() != Replication.Role.NO_QUORUM;
    }

    @Override
    public boolean isCurrent() {
        return node.group(Group.CATALOG).leader() != null
                && node.gossip().reports().values().stream().allMatch(report -> report.catalog() <= version());
    }

    @Override
    public boolean replace(CatalogState before, CatalogState after) throws IOException {
        Known base = known;
        if (!base.state().equals(before)) {
            return false;
        }
        List<Records.Edit> edits = encode(before, after);
        return edits.isEmpty() || propose(base.version().number(), edits);
    }

    /** It stops at the limit, so that a huge change is refused before it has filled the heap. */
    private static List<Records.Edit> encode(CatalogState before, CatalogState after) throws IOException {
        List<Records.Edit> edits = new ArrayList<>();
        long chars = 0;
        for (Records.Edit edit : CatalogRecords.edits(before, after)) {
            chars += Replica.JSON.writeValueAsString(edit).length();
            if (chars > MAX_CHANGE_CHARS) {
                throw CatalogException.invalid(
                        "a cluster takes at most 2 MiB of catalog in one change: make it in parts");
            }
            edits.add(edit);
        }
        return edits;
    }

    private boolean propose(long version, List<Records.Edit> edits) throws IOException {
        boolean taken =
                node.group(Group.CATALOG).onLeader(new Request.ChangeCatalog(version, Catalog.newWwid(), edits));
        awaitEnforced(version + 1);
        return taken;
    }

    @Override
    public boolean replaceFenced(CatalogState before, CatalogState after, Set<Long> volumes, Runnable check)
            throws IOException {
        Known base = known;
        if (!base.state().equals(before)) {
            return false;
        }
        long version = base.version().number();
        node.require(Feature.VOLUME_FENCE);
        try {
            for (long volume : volumes) {
                node.groupOf(volume).onLeader(new Request.RaiseFence(volume, version));
            }
            check.run();
            return propose(version, encode(before, after));
        } finally {
            supersede(version);
        }
    }

    /** Unless the catalog is past that version, moves it on unchanged. That lifts the version's fences. */
    void supersede(long version) {
        try {
            if (version() == version) {
                propose(version, List.of());
            }
        } catch (IOException e) {
            LOG.debug("A fence stays until the catalog takes changes again: {}", e.getMessage());
        }
    }

    @Override
    public boolean isFenced(long volume) {
        return fences.isFenced(volume);
    }

    /** On the leader. */
    boolean commit(Request.ChangeCatalog change) throws IOException {
        Leadership lead = node.group(Group.CATALOG).leadership();
        // An entry that this node cannot read would stop every replica, and again at each start.
        ClusterMap map = CatalogRecords.apply(state(), change.edits()).cluster();
        lead.take(() -> {
            Version last = known.version();
            if (last.number() != change.version()) {
                return null;
            }
            // A catalog that goes on without lost nodes may have missed versions that a group already demands.
            boolean removes = map.removed().size() > state().cluster().removed().size();
            Version next = new Version(
                    last.number() + (removes ? ClusterChanges.LOST_CHANGES : 1),
                    Stream.concat(Stream.of(change.writer()), last.writers().stream())
                            .limit(REMEMBERED_WRITERS)
                            .toList());
            List<Records.Edit> edits = new ArrayList<>(change.edits());
            edits.add(new Records.Put(VERSION, Replica.JSON.writeValueAsString(next)));
            return new Step(List.of(), edits);
        });
        return known.version().writers().contains(change.writer());
    }

    @Override
    public boolean carryOut(Header.Owed owed) throws IOException {
        int group = owed.change().group();
        return node.group(group).onLeader(new Request.Advance(group, version(), owed));
    }

    @Override
    public void enforceSince(CatalogState earlier) throws IOException {
        Known now = known;
        // So that a script finds the change on whichever node it turns to next.
        node.peers().callOthers(new Request.AwaitCatalog(now.version().number()));
        IOException stuck = null;
        for (int group : Access.groupsAffected(earlier, now.state())) {
            try {
                node.group(group)
                        .onLeader(new Request.Advance(group, now.version().number(), null));
            } catch (IOException e) {
                stuck = e;
            }
        }
        if (stuck != null) {
            throw stuck;
        }
    }

    @Override
    public Map<String, Long> freeSpace() throws IOException {
        // A node that has only just started has heard from nobody.
        catchUp();
        return node.gossip().reports().entrySet().stream()
                .collect(Collectors.toMap(
                        Map.Entry::getKey, report -> report.getValue().available()));
    }

    @Override
    public void close() {
        enforcer.shutdown();
    }
}
