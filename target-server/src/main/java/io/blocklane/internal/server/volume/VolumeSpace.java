package io.blocklane.internal.server.volume;

import com.fasterxml.jackson.annotation.JsonProperty;

/**
 * The space that a volume or a snapshot uses, in bytes.
 *
 * @param live the data that it contains, whether or not that data is shared
 * @param exclusive the part of {@code live} that deleting it is sure to free
 * @param heldBySnapshots the data that its snapshots keep and that it no longer contains
 * @param reclaiming the space from its deleted snapshots and its rollbacks that still awaits reclaim
 */
public record VolumeSpace(
        @JsonProperty("live") long live,
        @JsonProperty("exclusive") long exclusive,
        @JsonProperty("heldBySnapshots") long heldBySnapshots,
        @JsonProperty("reclaiming") long reclaiming) {
    public static final VolumeSpace NONE = new VolumeSpace(0, 0, 0, 0);
}
