package io.blocklane.internal.server.cluster;

import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Takes a replica out of its group when its disk hangs. Ratis would let it win elections, though it can commit nothing.
 * This runs apart from the keeper, which may be waiting for the same disk, and takes no lock that the log's thread holds.
 */
final class Watchdog {
    /** In election timeouts. */
    private static final int LOG_PATIENCE = 5;

    private final NodeOptions options;
    private final Keeper keeper;
    private final Streak unsynced = new Streak();
    private @Nullable Member watched;
    private long synced;
    private long appended;

    Watchdog(NodeOptions options, Keeper keeper) {
        this.options = options;
        this.keeper = keeper;
    }

    void check() {
        Replica own = keeper.replica();
        Member joined = keeper.member();
        // The only replica of a group stands in nobody's way.
        if (own == null
                || joined == null
                || joined.fault() != null
                || own.applied().voters().size() == 1) {
            return;
        }
        long nowSynced = joined.syncedIndex();
        if (joined != watched || nowSynced != synced || appended <= synced) {
            watched = joined;
            synced = nowSynced;
            appended = joined.lastEntry().getIndex();
        }
        Duration logLimit = options.electionTimeout().multipliedBy(LOG_PATIENCE);
        if (unsynced.lasts(appended > synced ? List.of(joined, synced) : null, logLimit)) {
            joined.abort("its disk has not synced the log for " + logLimit.toMillis() + " ms");
        } else if (own.store().condition().busy().compareTo(options.patience()) > 0) {
            joined.abort("its disk has not finished a write or a sync for "
                    + options.patience().toMillis() + " ms");
        }
    }
}
