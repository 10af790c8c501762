package io.blocklane.internal.server.store;

import java.time.Duration;

/**
 * The tuning parameters of a store.
 *
 * @param mapCacheBytes heap for cached map pages
 * @param reserveBytes disk space kept back, so that a full disk can still be cleaned up
 * @param readThreads how many reads may wait for the disk at once
 * @param spin how long the writer thread polls for more work before it sleeps
 */
public record StoreOptions(long mapCacheBytes, long reserveBytes, int readThreads, Duration spin) {}
