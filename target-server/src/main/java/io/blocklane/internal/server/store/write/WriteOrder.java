package io.blocklane.internal.server.store.write;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.server.store.snapshot.StoredVolume;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * Range locks: keeps overlapping changes in the order in which they reach the writer thread. A change that cannot be
 * committed at once is <em>held</em>, and holds back only the later changes that share a block with it. That is also
 * what makes a read-modify-write atomic. Writer thread only.
 */
final class WriteOrder {
    /**
     * Each change is compared with all held changes of its volume, so their number is limited. Further changes of that
     * volume wait in line.
     */
    private static final int MAX_HELD = 128;

    private static final class OfVolume {
        /** In the order of their arrival. */
        final List<PendingWrite> held = new ArrayList<>();

        final Queue<PendingWrite> inLine = new ArrayDeque<>();
    }

    private final IdentityHashMap<StoredVolume, OfVolume> volumes = new IdentityHashMap<>();
    private final Queue<PendingWrite> ready = new ArrayDeque<>();

    /** Returns whether a new change may go ahead. If not, {@link #nextReady} returns it once it may. */
    boolean admit(PendingWrite write) {
        OfVolume others = volumes.isEmpty() ? null : volumes.get(write.volume());
        if (others == null) {
            return true;
        }
        if (others.held.size() >= MAX_HELD) {
            others.inLine.add(write);
            return false;
        }
        write.blockers = countOverlaps(others, write);
        if (write.blockers > 0) {
            hold(write);
        }
        return write.blockers == 0;
    }

    private static int countOverlaps(OfVolume others, PendingWrite write) {
        int overlaps = 0;
        for (int i = 0; i < others.held.size(); i++) {
            overlaps += others.held.get(i).overlaps(write) ? 1 : 0;
        }
        return overlaps;
    }

    /** Locks the change's blocks until {@link #release}. */
    void hold(PendingWrite write) {
        if (!write.hasPlaceInOrder) {
            write.hasPlaceInOrder = true;
            volumes.computeIfAbsent(write.volume(), unused -> new OfVolume())
                    .held
                    .add(write);
        }
    }

    /** Notes that a held change has got what it was waiting for. */
    void resume(PendingWrite write) {
        ready.add(write);
    }

    @Nullable
    PendingWrite nextReady() {
        return ready.poll();
    }

    boolean hasReady() {
        return !ready.isEmpty();
    }

    /**
     * Unlocks the change's blocks, if it is held. Call this once the change is in the journal's batch, or has failed.
     */
    void release(PendingWrite write) {
        if (!write.hasPlaceInOrder) {
            return;
        }
        write.hasPlaceInOrder = false;
        OfVolume others = requireNonNull(volumes.get(write.volume()));
        int index = others.held.indexOf(write);
        others.held.remove(index);
        for (int i = index; i < others.held.size(); i++) {
            PendingWrite later = others.held.get(i);
            if (later.overlaps(write) && --later.blockers == 0) {
                ready.add(later);
            }
        }
        PendingWrite next = others.inLine.poll();
        if (next != null) {
            next.blockers = countOverlaps(others, next);
            hold(next);
            if (next.blockers == 0) {
                ready.add(next);
            }
        } else if (others.held.isEmpty()) {
            volumes.remove(write.volume());
        }
    }

    boolean isEmpty() {
        return volumes.isEmpty();
    }
}
