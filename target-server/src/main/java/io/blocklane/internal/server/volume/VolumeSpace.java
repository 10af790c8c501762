package io.blocklane.internal.server.volume;

import com.fasterxml.jackson.annotation.JsonProperty;

/**
 * What a volume or a snapshot takes, in bytes.
 *
 * @param live the data that it shows, whether or not others share that
 * @param exclusive the part of that which deleting it would free at the least
 * @param heldBySnapshots what its snapshots keep, and it no longer shows
 * @param reclaiming what its deleted snapshots and its rollbacks have yet to give back
 */
public record VolumeSpace(
        @JsonProperty("live") long live,
        @JsonProperty("exclusive") long exclusive,
        @JsonProperty("heldBySnapshots") long heldBySnapshots,
        @JsonProperty("reclaiming") long reclaiming) {
    public static final VolumeSpace NONE = new VolumeSpace(0, 0, 0, 0);
}
