package io.blocklane.internal.server.cluster.membership;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.blocklane.internal.server.catalog.CatalogRecords;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.cluster.node.NodeContext;
import io.blocklane.internal.server.cluster.replica.Replica;
import io.blocklane.internal.server.common.PeriodicTask;
import io.blocklane.internal.server.volume.Records;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;

/**
 * This node's copy of the replicated catalog. A version is first <em>known</em>, when the catalog's replica applies it,
 * and then <em>enforced</em>, once no host on this node has a command in flight that the version forbids.
 */
public final class CatalogCopy {
    /** The key of the record that holds the {@link Version}. */
    public static final String VERSION = "version";

    /**
     * @param recentChangeIds the random ids of the latest changes, by which a node finds out whether its own change
     *     was committed
     */
    public record Version(
            @JsonProperty("number") long number,
            @JsonProperty("writers") List<String> recentChangeIds) {}

    /** A state of the catalog together with its version. */
    public record Known(CatalogState state, Version version) {}

    private record Index(CatalogState state, Map<Long, VolumeEntry> volumesById) {}

    private final NodeContext node;
    private final CatalogState initial;
    private final List<Runnable> listeners = new CopyOnWriteArrayList<>();
    private volatile Known known;
    private volatile Index index = new Index(CatalogState.EMPTY, Map.of());
    private volatile long enforced;
    private volatile boolean erased;

    public CatalogCopy(NodeContext node, CatalogState initial) {
        this.node = node;
        this.initial = initial;
        known = new Known(initial, new Version(0, List.of()));
    }

    public Known known() {
        return known;
    }

    public CatalogState state() {
        return known.state();
    }

    public long version() {
        return known.version().number();
    }

    public void onChange(Runnable listener) {
        listeners.add(listener);
    }

    /** Takes over the record edits that the catalog's replica has just applied. */
    public void follow(List<Records.Edit> edits) {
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
                    // The listeners wait for hosts' commands, which the thread that applies the log must not do.
                    node.threads().serial().execute(() -> enforce(version.number()));
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e.getMessage(), e);
        }
    }

    /**
     * Notes that the catalog's replica has been erased. The last known state stays in force until the resync delivers
     * every record again.
     */
    public void expectAllRecords() {
        erased = true;
    }

    private void enforce(long version) {
        listeners.forEach(PeriodicTask::guard);
        synchronized (this) {
            enforced = version;
            notifyAll();
        }
    }

    /** Blocks until this node enforces at least that version on its hosts. */
    public synchronized void awaitEnforced(long version) throws IOException {
        node.clock()
                .awaitOn(
                        this,
                        () -> enforced >= version,
                        node.options().patience(),
                        "node " + node.name() + " is behind with the catalog");
    }

    /** The latest version that this node enforces on its hosts. */
    public long enforced() {
        return enforced;
    }

    @SuppressWarnings("ReferenceEquality") // only a cache
    public Optional<VolumeEntry> volume(long id) {
        Index last = index;
        CatalogState state = state();
        if (last.state() != state) {
            last = new Index(
                    state,
                    state.volumes().values().stream().collect(Collectors.toMap(VolumeEntry::id, entry -> entry)));
            index = last;
        }
        return Optional.ofNullable(last.volumesById().get(id));
    }

    /** The name of a volume or a snapshot, for the log. */
    public String nameOf(long id) {
        return volume(id).map(entry -> Names.quote(entry.name())).orElse("(a transfer or a copy under way)");
    }
}
