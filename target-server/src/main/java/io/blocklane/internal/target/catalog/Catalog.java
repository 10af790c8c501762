package io.blocklane.internal.target.catalog;

import io.blocklane.internal.target.volume.Records;
import io.blocklane.internal.target.volume.Volume;
import io.blocklane.internal.target.volume.VolumeChange;
import io.blocklane.internal.target.volume.Volumes;
import java.io.IOException;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The current {@link CatalogState}, and the one way to change it. A change is durable when its call returns. */
public final class Catalog {
    private static final Logger LOG = LoggerFactory.getLogger(Catalog.class);
    private static final JsonRecords<Header> HEADER = new JsonRecords<>("catalog/header", Header.class);
    private static final JsonRecords<VolumeEntry> VOLUMES = new JsonRecords<>("catalog/volume/", VolumeEntry.class);
    private static final JsonRecords<Export> EXPORTS = new JsonRecords<>("catalog/export/", Export.class);
    private static final JsonRecords<Host> HOSTS = new JsonRecords<>("catalog/host/", Host.class);
    private static final SecureRandom RANDOM = new SecureRandom();
    /** NAA type 6 with a locally administered company id, which IEEE never assigns. */
    private static final String WWID_PREFIX = "602b10c";

    private static final int WWID_DIGITS = 32;
    private static final int ID_DIGITS = 8;

    private final Records records;
    private final Volumes store;
    private final List<Runnable> listeners = new CopyOnWriteArrayList<>();
    private volatile CatalogState state;

    public Catalog(Records records, Volumes store) throws IOException {
        this.records = records;
        this.store = store;
        state = load(records);
        store.limit(state.header().space());
        commit(new CatalogChange.Initialize(randomHex(ID_DIGITS)));
        try {
            finishVolumes();
            for (String token : state.header().scratch().keySet()) {
                apply(new ScratchChanges.Drop(token));
            }
        } catch (IOException e) {
            // The volumes are served all the same, and it is tried again.
            LOG.error("A change from before the restart is still unfinished: {}", e.getMessage());
        }
    }

    public static CatalogState load(Records records) throws IOException {
        return new CatalogState(
                HEADER.load(records).getOrDefault("", Header.EMPTY),
                VOLUMES.load(records),
                HOSTS.load(records),
                EXPORTS.load(records));
    }

    public static String newWwid() {
        return WWID_PREFIX + randomHex(WWID_DIGITS - WWID_PREFIX.length());
    }

    private static String randomHex(int digits) {
        byte[] bytes = new byte[digits];
        RANDOM.nextBytes(bytes);
        return HexFormat.of().formatHex(bytes).substring(0, digits);
    }

    public CatalogState state() {
        return state;
    }

    public Volume volume(VolumeEntry entry) {
        return store.find(entry.spec().id())
                .orElseThrow(
                        () -> CatalogException.notFound("the store has no data for volume '" + entry.name() + "'"));
    }

    /** {@code listener} runs after each change, before its caller hears of it. */
    public void onChange(Runnable listener) {
        listeners.add(listener);
    }

    /** Returns false if things were already so. */
    public boolean apply(CatalogChange change) throws IOException {
        return apply(change, () -> {});
    }

    /** @param precondition throws to refuse the change. No other change comes between the two */
    public synchronized boolean apply(CatalogChange change, Runnable precondition) throws IOException {
        IOException stuck = resume();
        precondition.run();
        List<VolumeChange> owed = state.header().unfinished();
        List<VolumeChange> added = change.applyTo(state).header().unfinished().stream()
                .filter(next -> !owed.contains(next))
                .toList();
        // Revoking and deleting have to work whatever else is held up.
        if (stuck != null && !added.stream().allMatch(VolumeChange.Delete.class::isInstance)) {
            throw new IOException("an earlier change is still unfinished: " + stuck.getMessage(), stuck);
        }
        boolean changed = commit(change);
        stuck = added.isEmpty() ? null : resume();
        if (stuck != null) {
            throw new IOException(
                    stuck.getMessage() + "; the change is recorded, and takes effect once that is mended", stuck);
        }
        return changed;
    }

    /** Has the store do what it still owes. Returns what stands in the way, if anything does. */
    public synchronized @Nullable IOException resume() {
        try {
            finishVolumes();
            return null;
        } catch (IOException e) {
            return e;
        }
    }

    private void finishVolumes() throws IOException {
        while (!state.header().unfinished().isEmpty()) {
            store.apply(state.header().unfinished().get(0));
            commit(new CatalogChange.Finish());
        }
    }

    private boolean commit(CatalogChange change) throws IOException {
        CatalogState next = change.applyTo(state);
        List<Records.Edit> edits = new ArrayList<>(HEADER.edits(Map.of("", state.header()), Map.of("", next.header())));
        edits.addAll(VOLUMES.edits(state.volumes(), next.volumes()));
        edits.addAll(HOSTS.edits(state.hosts(), next.hosts()));
        edits.addAll(EXPORTS.edits(state.exports(), next.exports()));
        if (!edits.isEmpty()) {
            records.commit(edits);
            state = next;
            store.limit(next.header().space());
            listeners.forEach(Runnable::run);
        }
        return !edits.isEmpty();
    }
}
