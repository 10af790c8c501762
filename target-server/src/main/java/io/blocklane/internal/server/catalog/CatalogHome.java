package io.blocklane.internal.server.catalog;

import java.io.IOException;
import java.util.Map;
import java.util.Set;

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

    /** False while {@link #state} may lack changes that other nodes have. It never blocks. */
    default boolean isCurrent() {
        return true;
    }

    /** Durable on return. False if another change came first. */
    boolean replace(CatalogState before, CatalogState after) throws IOException;

    /**
     * As {@link #replace}, for a change that replaces the content of volumes that hosts can log in to. It fences them,
     * runs the check, and lifts the fence once the hosts are held to the new state or the change is off. So no host
     * that the check has missed gets to read or write.
     *
     * @param check throws to refuse the change
     */
    boolean replaceFenced(CatalogState before, CatalogState after, Set<Long> volumes, Runnable check)
            throws IOException;

    /** Asked for each read and write, so it never blocks. */
    boolean isFenced(long volume);

    /** False if the change is void, because the store lacks a volume or a snapshot that it starts from. */
    boolean carryOut(Header.Intent intent) throws IOException;

    /** Returns once no node can serve a host by the earlier state. */
    default void enforceSince(CatalogState earlier) throws IOException {}

    /** Of each node that is up. */
    default Map<String, Long> freeSpace() throws IOException {
        return Map.of();
    }
}
