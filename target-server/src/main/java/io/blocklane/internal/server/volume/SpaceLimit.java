package io.blocklane.internal.server.volume;

import com.fasterxml.jackson.annotation.JsonProperty;

/**
 * @param bytes the most that all volumes may store, or 0 for what the disk holds
 * @param warnPercent how full counts as nearly full
 */
public record SpaceLimit(
        @JsonProperty("bytes") long bytes,
        @JsonProperty("warnPercent") int warnPercent) {
    public static final SpaceLimit DEFAULT = new SpaceLimit(0, 80);
}
