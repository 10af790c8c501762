package io.blocklane.internal.target.store;

/**
 * @param mapCacheBytes heap for cached map pages
 * @param reserveBytes disk space kept back, so that a full disk can still be cleaned up
 * @param readThreads how many reads may wait for the disk at once
 */
public record StoreOptions(long mapCacheBytes, long reserveBytes, int readThreads) {}
