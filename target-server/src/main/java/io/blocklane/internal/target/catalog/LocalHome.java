package io.blocklane.internal.target.catalog;

import io.blocklane.internal.target.volume.Records;
import io.blocklane.internal.target.volume.StoredVolumes;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** A single server's catalog, in its store. */
final class LocalHome implements CatalogHome {
    private final Records records;
    private final StoredVolumes store;
    private final List<Runnable> listeners = new CopyOnWriteArrayList<>();
    private volatile CatalogState state;

    LocalHome(Records records, StoredVolumes store) throws IOException {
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
    public void carryOut(Header.Owed owed) throws IOException {
        store.apply(owed.change());
    }
}
