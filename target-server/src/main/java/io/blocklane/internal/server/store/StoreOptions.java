package io.blocklane.internal.server.store;

import io.blocklane.internal.server.store.device.BlockCache;
import java.time.Duration;

/**
 * The tuning parameters of a store.
 *
 * @param mapCacheBytes heap for cached map pages
 * @param blockCache the cache of payload, which stores may share
 * @param directIo whether to bypass the page cache where the file system allows that
 * @param reserveBytes disk space kept back, so that a full disk can still be cleaned up
 * @param readThreads how many reads, and how many writes, may wait for the disk on threads of their own
 * @param spin how long the writer thread polls for more work before it sleeps
 */
public record StoreOptions(
        long mapCacheBytes,
        BlockCache blockCache,
        boolean directIo,
        long reserveBytes,
        int readThreads,
        Duration spin) {
    /**
     * Returns the options for one of a node's stores. A replica writes through the page cache: its Raft log has already
     * made the write durable, and direct writes would compete with the next entry's sync. Its writer does not spin,
     * because its work comes in batches that are a round trip apart.
     */
    public StoreOptions forReplica(int storesPerNode) {
        return new StoreOptions(
                mapCacheBytes / storesPerNode, blockCache, false, reserveBytes, readThreads, Duration.ZERO);
    }

    /** Returns the options for the store of one of a pool's drives, which share the map cache equally. */
    public StoreOptions forOneOf(int drives) {
        return new StoreOptions(mapCacheBytes / drives, blockCache, directIo, reserveBytes, readThreads, spin);
    }
}
