package io.blocklane.internal.server.volume;

/**
 * What all volumes take together, in bytes.
 *
 * @param used every stored block, once
 * @param reclaiming the part of that which nothing needs any more
 * @param available what the limit, or else the disk, still has room for
 */
public record PoolSpace(long used, long reclaiming, long available, long limit, int warnPercent, boolean warning) {
    private static final int PERCENT = 100;

    /** @param onDisk what the disk has room for */
    public static PoolSpace of(long used, long reclaiming, long onDisk, SpaceLimit limit) {
        long available = Math.max(0, Math.min(onDisk, limit.bytes() == 0 ? Long.MAX_VALUE : limit.bytes() - used));
        return new PoolSpace(
                used,
                reclaiming,
                available,
                limit.bytes(),
                limit.warnPercent(),
                used * PERCENT >= (double) (used + available) * limit.warnPercent());
    }
}
