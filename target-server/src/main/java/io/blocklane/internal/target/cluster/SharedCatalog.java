package io.blocklane.internal.target.cluster;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.target.catalog.Catalog;
import io.blocklane.internal.target.catalog.CatalogException;
import io.blocklane.internal.target.catalog.CatalogHome;
import io.blocklane.internal.target.catalog.CatalogRecords;
import io.blocklane.internal.target.catalog.CatalogState;
import io.blocklane.internal.target.catalog.Header;
import io.blocklane.internal.target.volume.Records;
import io.blocklane.internal.target.volume.Replication;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The catalog in a group of its own. Any node works a change out, and the leader takes it if none came between. */
final class SharedCatalog implements CatalogHome, AutoCloseable {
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
    private volatile Known known;
    private long enforced;

    SharedCatalog(Node node, CatalogState initial) {
        this.node = node;
        this.initial = initial;
        known = new Known(initial, new Version(0, List.of()));
    }

    /** From the replica, as it applies them. */
    void follow(List<Records.Edit> edits) {
        try {
            for (Records.Edit edit : edits) {
                if (edit instanceof Records.Put put && put.key().equals(VERSION)) {
                    Version version = Replica.JSON.readValue(put.value(), Version.class);
                    known = new Known(CatalogRecords.apply(erased ? initial : state(), edits), version);
                    erased = false;
                    enforcer.execute(() -> enforce(version.number()));
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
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
    public boolean replace(CatalogState before, CatalogState after) throws IOException {
        Known base = known;
        if (!base.state().equals(before)) {
            return false;
        }
        List<Records.Edit> edits = CatalogRecords.edits(before, after);
        if (edits.isEmpty()) {
            return true;
        }
        if (Replica.JSON.writeValueAsString(edits).length() > MAX_CHANGE_CHARS) {
            throw CatalogException.invalid("a cluster takes at most 2 MiB of catalog in one change: make it in parts");
        }
        long version = base.version().number();
        boolean taken =
                node.group(Group.CATALOG).onLeader(new Request.ChangeCatalog(version, Catalog.newWwid(), edits));
        awaitEnforced(version + 1);
        return taken;
    }

    /** On the leader. */
    boolean commit(Request.ChangeCatalog change) throws IOException {
        node.group(Group.CATALOG).leadership().take(() -> {
            Version last = known.version();
            if (last.number() != change.version()) {
                return null;
            }
            Version next = new Version(
                    last.number() + 1,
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
    public void carryOut(Header.Owed owed) throws IOException {
        int group = owed.change().group();
        node.group(group).onLeader(new Request.Advance(group, version(), owed));
    }

    @Override
    public void enforceSince(CatalogState earlier) throws IOException {
        Known now = known;
        // So that a script finds the change on whichever node it turns to next.
        node.peers().callOthers(new Request.AwaitCatalog(now.version().number()));
        Set<Integer> groups = new TreeSet<>();
        Stream.of(earlier, now.state())
                .forEach(state -> state.exports().keySet().stream()
                        .filter(volume -> !earlier.hosts().equals(now.state().hosts())
                                || !Objects.equals(
                                        earlier.exports().get(volume),
                                        now.state().exports().get(volume))
                                || !Objects.equals(
                                        earlier.volumes().get(volume),
                                        now.state().volumes().get(volume)))
                        .forEach(volume -> groups.add(state.volume(volume).group())));
        IOException stuck = null;
        for (int group : groups) {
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
