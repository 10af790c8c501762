package io.blocklane.internal.server.cluster.membership;

import io.blocklane.internal.server.catalog.CatalogChange;
import java.util.concurrent.CompletableFuture;

/** Makes the changes to the catalog that a node decides on by itself. */
public interface CatalogWriter {
    /** Tries once, in the background. The result does not say whether it worked: whoever still needs the change asks again. */
    CompletableFuture<?> record(CatalogChange change);
}
