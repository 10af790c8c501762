package io.blocklane.internal.server.cluster.membership;

import io.blocklane.internal.server.catalog.CatalogChange;
import java.util.concurrent.CompletableFuture;

/** Makes the changes to the catalog that a node decides on by itself. */
public interface CatalogWriter {
    /**
     * Tries the change once, in the background. The future does not say whether the change was committed, so a caller
     * that still needs it asks again.
     */
    CompletableFuture<?> record(CatalogChange change);
}
