package io.blocklane.internal.server.cluster.group;

import io.blocklane.internal.server.cluster.raft.RaftMember;
import io.blocklane.internal.server.cluster.replica.BlockBatch;
import io.blocklane.internal.server.cluster.replica.LogEntry;
import io.blocklane.internal.server.common.Futures;
import java.io.IOException;
import java.util.Deque;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedDeque;
import org.jspecify.annotations.Nullable;

/**
 * The writes that hosts have had their answers for, and that the leader's store may not show yet. Whatever reads that
 * store has to wait for those that concern it. Safe for any thread.
 */
final class UnappliedWrites {
    private record Entry(long serial, BlockBatch.Extents extents, CompletableFuture<Boolean> applied) {}

    /** In the order in which they are applied. An entry that fails stays, because the store will never show it. */
    private final Deque<Entry> entries = new ConcurrentLinkedDeque<>();

    private final RaftMember member;
    private final long term;
    private final Runnable onFailure;

    UnappliedWrites(RaftMember member, long term, Runnable onFailure) {
        this.member = member;
        this.term = term;
        this.onFailure = onFailure;
    }

    /**
     * Proposes a batch. The future completes when the entry has committed, which is before the store has applied it,
     * so the hosts' next writes are on their way while the store catches up.
     */
    CompletableFuture<?> propose(BlockBatch batch, long serial) throws IOException {
        CompletableFuture<Boolean> committed = new CompletableFuture<>();
        Entry entry = new Entry(serial, batch.extents(), new CompletableFuture<>());
        CompletableFuture<?> outcome = member.propose(LogEntry.of(term, batch).bytes(), loggedIn -> {
            // An entry that was logged in a later term is void.
            if (loggedIn == term) {
                entries.add(entry);
                committed.complete(true);
            }
        });
        var unused = outcome.whenComplete((result, failure) -> {
            if (failure == null) {
                entries.remove(entry);
                entry.applied().complete(true);
                committed.complete(true);
            } else {
                entry.applied().completeExceptionally(failure);
                committed.completeExceptionally(failure);
                onFailure.run();
            }
        });
        return committed;
    }

    /** Returns what a read of that range has to wait for, or null if the store is current there. */
    @Nullable
    CompletableFuture<?> covering(long volume, long offset, int length) {
        if (entries.isEmpty()) {
            return null;
        }
        CompletableFuture<?> last = null;
        for (Entry entry : entries) {
            if (entry.extents().overlap(volume, offset, length)) {
                last = entry.applied();
            }
        }
        return last;
    }

    /** Completes once the store shows every write that has been answered by now. */
    CompletableFuture<?> all() {
        return Futures.all(entries.stream().map(Entry::applied));
    }

    /** The serial number of the oldest answered proposal that is not applied, or null if there is none. */
    @Nullable
    Long oldest() {
        Entry oldest = entries.peek();
        return oldest == null ? null : oldest.serial();
    }

    void fail(IOException cause) {
        entries.forEach(entry -> entry.applied().completeExceptionally(cause));
    }
}
