package io.blocklane.internal.server.catalog;

import java.io.IOException;
import java.util.Map;
import java.util.Set;

/** Where a catalog and its volumes are kept: in one store, or across a cluster. */
public interface CatalogHome {
    /** This node's name; empty on a single server. */
    String node();

    CatalogState state();

    /** {@code listener} runs after each change, before the call that made the change returns. */
    void onChange(Runnable listener);

    /** Blocks until {@link #state} has every change that was acknowledged on any node. */
    default void catchUp() throws IOException {}

    /** False while the catalog is known to have no quorum, so that {@link #catchUp} would only wait. */
    default boolean hasQuorum() {
        return true;
    }

    /** False while {@link #state} may lack changes that other nodes have. It never blocks. */
    default boolean isCurrent() {
        return true;
    }

    /**
     * Replaces the state, as a compare-and-set that is durable on return. Returns false if another change came first.
     */
    boolean replace(CatalogState before, CatalogState after) throws IOException;

    /**
     * Like {@link #replace}, for a change that replaces the content of volumes that hosts can log in to. This quiesces
     * the volumes, runs the check, and resumes them once the new state is enforced or the change is cancelled. So a
     * host that the check has missed can neither read nor write.
     *
     * @param check throws to refuse the change
     */
    boolean replaceQuiesced(CatalogState before, CatalogState after, Set<Long> volumes, Runnable check)
            throws IOException;

    /** Whether hosts must not read or write the volume. This is called for each read and write, so it never blocks. */
    boolean isQuiesced(long volume);

    /**
     * Applies an intent to the store. Returns false if the intent cannot apply, because the store lacks a volume or a
     * snapshot that it starts from.
     */
    boolean applyIntent(Header.Intent intent) throws IOException;

    /** Returns once no node can still use the access rights of the earlier state. */
    default void enforceSince(CatalogState earlier) throws IOException {}

    /** Returns once the group's hosts have no more rights than {@link #state} gives them. */
    default void enforceOn(int group) throws IOException {}

    /** The free space of each node that is up, by node name. */
    default Map<String, Long> freeSpace() throws IOException {
        return Map.of();
    }
}
