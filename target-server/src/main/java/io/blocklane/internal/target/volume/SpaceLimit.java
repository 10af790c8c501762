package io.blocklane.internal.target.volume;

/**
 * @param bytes the most that all volumes may store, or 0 for what the disk holds
 * @param warnPercent how full counts as nearly full
 */
public record SpaceLimit(long bytes, int warnPercent) {
    public static final SpaceLimit DEFAULT = new SpaceLimit(0, 80);
}
