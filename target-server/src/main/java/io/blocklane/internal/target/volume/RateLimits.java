package io.blocklane.internal.target.volume;

/**
 * The caps on a volume, for all hosts together. 0 is no cap.
 *
 * @param bandwidth in bytes a second
 */
public record RateLimits(long iops, long bandwidth) {
    public static final RateLimits NONE = new RateLimits(0, 0);
}
