package io.blocklane.internal.server.catalog;

import com.fasterxml.jackson.annotation.JsonProperty;

/**
 * When a server, or a node of a cluster, last checked all its data.
 *
 * @param time in milliseconds since 1970
 * @param finished false if no scrub has finished yet. The time is then that at which the wait for the first one began
 */
public record ScrubRecord(
        @JsonProperty("time") long time,
        @JsonProperty("finished") boolean finished) {
    /** @param node the node's number, which is 0 on a single server */
    public record Put(int node, ScrubRecord scrub) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            return state.withScrub(Integer.toString(node), scrub);
        }
    }
}
