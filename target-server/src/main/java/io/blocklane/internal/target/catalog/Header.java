package io.blocklane.internal.target.catalog;

import io.blocklane.internal.target.volume.SpaceLimit;
import io.blocklane.internal.target.volume.VolumeChange;
import io.blocklane.internal.target.volume.VolumeSpec;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * What the catalog holds besides its volumes, hosts and exports.
 *
 * @param id random, and part of every default IQN, so that two servers' targets never share a name
 * @param unfinished what the store has yet to do, in order. The two may be logged apart, so the catalog notes its intent first
 * @param scratch the nameless volumes of the transfers under way, by their tokens
 */
public record Header(
        String id,
        long nextVolumeId,
        SpaceLimit space,
        List<VolumeChange> unfinished,
        Map<String, VolumeSpec> scratch) {
    static final Header EMPTY = new Header("", 1, SpaceLimit.DEFAULT, List.of(), Map.of());

    Header withId(String next) {
        return new Header(next, nextVolumeId, space, unfinished, scratch);
    }

    Header with(SpaceLimit next) {
        return new Header(id, nextVolumeId, next, unfinished, scratch);
    }

    Header afterTakingId() {
        return new Header(id, nextVolumeId + 1, space, unfinished, scratch);
    }

    Header withUnfinished(List<VolumeChange> next) {
        return new Header(id, nextVolumeId, space, List.copyOf(next), scratch);
    }

    Header withScratch(String token, @Nullable VolumeSpec spec) {
        Map<String, VolumeSpec> next = new TreeMap<>(scratch);
        next.compute(token, (key, old) -> spec);
        return new Header(id, nextVolumeId, space, unfinished, next);
    }

    /** Whether the store has yet to give the volume its content. Until then nobody may use it. */
    boolean isMaking(long volume) {
        return unfinished.stream()
                .anyMatch(change -> (change instanceof VolumeChange.Create create
                                && create.spec().id() == volume)
                        || (change instanceof VolumeChange.Branch branch
                                && branch.spec().id() == volume)
                        || (change instanceof VolumeChange.Snapshot snapshot
                                && snapshot.sources().containsKey(volume)));
    }
}
