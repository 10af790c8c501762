package io.blocklane.internal.server.catalog;

import io.blocklane.internal.server.volume.Records;
import io.blocklane.internal.server.volume.StoredVolumes;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;

/** A single server's catalog, in its store. */
final class SingleServerHome implements CatalogHome {
    private final Records records;
    private final StoredVolumes store;
    private final List<Runnable> listeners = new CopyOnWriteArrayList<>();
    private volatile CatalogState state;
    private volatile Set<Long> quiesced = Set.of();

    SingleServerHome(Records records, StoredVolumes store) throws IOException {
        this.records = records;
        this.store = store;
        state = CatalogRecords.load(records);
        store.limit(state.header().space());
    }

    @Override
    public String node() {
        return "";
    }

    @Override
    public CatalogState state() {
        return state;
    }

    @Override
    public void onChange(Runnable listener) {
        listeners.add(listener);
    }

    @Override
    public boolean replace(CatalogState before, CatalogState after) throws IOException {
        records.commit(CatalogRecords.edits(before, after));
        state = after;
        store.limit(after.header().space());
        listeners.forEach(Runnable::run);
        return true;
    }

    @Override
    public boolean replaceQuiesced(CatalogState before, CatalogState after, Set<Long> volumes, Runnable check)
            throws IOException {
        quiesced = volumes;
        try {
            check.run();
            return replace(before, after);
        } finally {
            quiesced = Set.of();
        }
    }

    @Override
    public boolean isQuiesced(long volume) {
        Set<Long> now = quiesced;
        return !now.isEmpty() && now.contains(volume);
    }

    @Override
    public boolean applyIntent(Header.Intent intent) throws IOException {
        store.apply(intent.change());
        return true;
    }
}
