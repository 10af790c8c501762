package io.blocklane.internal.target.catalog;

import java.io.IOException;
import java.util.Map;

/** Where a catalog is kept, and its volumes are: in one store, or across a cluster. */
public interface CatalogHome {
    /** This node's name; empty on a single server. */
    String node();

    CatalogState state();

    /** {@code listener} runs after each change, before whoever made it hears of it. */
    void onChange(Runnable listener);

    /** Afterwards {@link #state} has every change that was acknowledged anywhere. */
    default void catchUp() throws IOException {}

    /** False while it is known that {@link #catchUp} would only wait. */
    default boolean hasQuorum() {
        return true;
    }

    /** Durable on return. False if another change came first. */
    boolean replace(CatalogState before, CatalogState after) throws IOException;

    void carryOut(Header.Owed owed) throws IOException;

    /** Returns once no node can serve a host by the earlier state. */
    default void enforceSince(CatalogState earlier) throws IOException {}

    /** Of each node that is up. */
    default Map<String, Long> freeSpace() throws IOException {
        return Map.of();
    }
}
