package io.blocklane.internal.server.catalog;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.util.Map;

/**
 * Snapshots of one moment that several groups have yet to take. Each group holds back the writes to its volumes until
 * all groups have taken theirs. So no write that one snapshot lacks is acknowledged before the last snapshot is taken.
 *
 * @param sources maps the id of each snapshot to the id of its volume
 */
public record SnapshotCut(@JsonProperty("sources") Map<Long, Long> sources) {
    /** Deletes the snapshots of a cut that is taking too long, which lets the writes go on. */
    public record Abandon(SnapshotCut cut) implements CatalogChange {
        @Override
        public CatalogState applyTo(CatalogState state) {
            if (!state.header().cuts().contains(cut)) {
                return state;
            }
            CatalogState next = state.with(state.header().without(cut));
            for (VolumeEntry entry : state.volumes().values()) {
                if (cut.sources().containsKey(entry.id())) {
                    next = new VolumeChanges.Delete(entry.name(), true).applyTo(next);
                }
            }
            return next;
        }
    }
}
