package io.blocklane.internal.server.pool.state;

import io.blocklane.internal.server.pool.drive.DriveStores;
import io.blocklane.internal.server.pool.records.WitnessKeeper;
import io.blocklane.internal.server.store.StoreOptions;
import java.nio.file.Path;
import java.time.Duration;

/**
 * The settings of a pool.
 *
 * @param home the data directory, as an absolute path
 * @param witnessDirectory where the pool's {@link Witness} is kept
 * @param stallTime how long a mirror waits for a drive before it goes on without it
 * @param cursorInterval how much of a copy a crash may have repeated
 * @param store the options for the whole pool, whose map cache the drives share
 */
public record PoolOptions(
        Path home,
        Path witnessDirectory,
        Duration stallTime,
        Duration cursorInterval,
        StoreOptions store,
        DriveStores stores) {
    public static final Duration CURSOR_INTERVAL = Duration.ofSeconds(2);

    private static final int STALLS_PER_HANG = 6;

    /** How long a volume with no other copy waits for its drive. By default, hosts give up after as long. */
    public Duration hangTime() {
        return stallTime.multipliedBy(STALLS_PER_HANG);
    }

    public WitnessKeeper witnessOf(String pool) {
        return new WitnessKeeper(witnessDirectory, pool, home);
    }
}
