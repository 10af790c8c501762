package io.blocklane.internal.server.cluster.group;

import io.blocklane.internal.server.cluster.replica.LogEntry;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeIo.Op;
import io.blocklane.internal.server.volume.VolumeIo.Status;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** What waits for a leader's next log entry. */
sealed interface Work {
    record Change(VolumeIo io, WriteGate gate) implements Work {
        /** Whether it replaces whole blocks, and so does not depend on what earlier entries leave in them. */
        boolean isPlain() {
            return !io.isReadModifyWriteOp()
                    && io.offset() % Volume.PHYSICAL_BLOCK == 0
                    && io.length() % Volume.PHYSICAL_BLOCK == 0;
        }

        int payloadBytes() {
            return io.op() == Op.DISCARD ? 0 : io.length();
        }
    }

    /**
     * A request whose result holds once the next entry commits. For a change, that entry carries it. For a read or a
     * flush, the commit proves that this node still leads.
     */
    record PendingResult(VolumeIo io, Status result) implements Work {}

    /** Needs any entry, even an empty one. */
    record Renewal() implements Work {}

    interface Proposal {
        @Nullable
        LogEntry make() throws IOException;
    }

    /** Needs a log entry to itself, and so is never batched with writes. */
    record Exclusive(Proposal proposal, CompletableFuture<Boolean> done) implements Work {}

    /** Whether it can go into an entry only when all earlier ones have been applied. */
    default boolean needsEarlierEntries() {
        return this instanceof Exclusive || (this instanceof Change change && !change.isPlain());
    }
}
