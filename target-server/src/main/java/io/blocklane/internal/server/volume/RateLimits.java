package io.blocklane.internal.server.volume;

import com.fasterxml.jackson.annotation.JsonProperty;

/**
 * The caps on a volume, for all hosts together. 0 is no cap.
 *
 * @param bandwidth in bytes a second
 */
public record RateLimits(
        @JsonProperty("iops") long iops,
        @JsonProperty("bandwidth") long bandwidth) {
    public static final RateLimits NONE = new RateLimits(0, 0);
}
