package io.blocklane.internal.server.volume;

import java.io.IOException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Reports a store's health and statistics. */
public interface StoreMonitor {
    /** Returns the current condition without waiting for the store's threads or metadata, so it works if they hang. */
    Condition condition();

    Counters counters() throws IOException;

    /** Says in a few words how payload gets to and from the disk. */
    String dataPath();

    /**
     * @param failure why the store takes no more writes, if so
     * @param busy how long the batch of writes, or the sync, that is under way has taken so far
     * @param outOfSpace whether the file system has refused a write just now, whatever it claims to have free
     * @param damaged whether a block has failed its checksum since the last scrub that found none
     */
    record Condition(@Nullable String failure, Duration busy, boolean outOfSpace, boolean damaged) {}

    /**
     * Totals since the store was opened.
     *
     * @param writeStalls the time for which writes waited for a payload sync or a checkpoint
     * @param metadataStalls the time for which RocksDB held writes back for its compactions
     */
    record Counters(long checksumFailures, Latencies.Sample syncs, Duration writeStalls, Duration metadataStalls) {
        public static final Counters NONE = new Counters(0, Latencies.Sample.EMPTY, Duration.ZERO, Duration.ZERO);

        public Counters plus(Counters other) {
            return new Counters(
                    checksumFailures + other.checksumFailures,
                    syncs.plus(1, other.syncs),
                    writeStalls.plus(other.writeStalls),
                    metadataStalls.plus(other.metadataStalls));
        }
    }
}
