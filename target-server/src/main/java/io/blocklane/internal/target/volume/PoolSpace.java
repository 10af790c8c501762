package io.blocklane.internal.target.volume;

/**
 * What all volumes take together, in bytes.
 *
 * @param used every stored block, once
 * @param reclaiming the part of that which nothing needs any more
 * @param available what the limit, or else the disk, still has room for
 */
public record PoolSpace(long used, long reclaiming, long available, long limit, int warnPercent, boolean warning) {}
