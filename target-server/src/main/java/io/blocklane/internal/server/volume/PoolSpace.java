package io.blocklane.internal.server.volume;

/**
 * The space that all volumes use together, in bytes.
 *
 * @param used all stored blocks, each counted once however many volumes share it
 * @param reclaiming the part of {@code used} that is no longer needed and awaits reclaim
 * @param available the room left under the limit or on the disk, whichever is less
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
