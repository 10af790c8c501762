package io.blocklane.internal.server.store.snapshot;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An <em>epoch</em> is an interval of a volume's history, begun by the volume's creation, a snapshot, a clone or a
 * rollback. It is a node of a {@link SnapshotTree}.
 *
 * <p>An epoch owns the blocks written during it, and inherits all others from its parent. When it overwrites or
 * discards an inherited block, it <em>hides</em> that block, which the ancestor still owns. A volume writes to
 * a leaf epoch, its <em>head</em>. A snapshot's head is an epoch that takes no more writes.
 */
public final class Epoch {
    final long id;
    final List<Epoch> children = new ArrayList<>();
    final AtomicLong blocks = new AtomicLong();
    /** For each ancestor, how many of its blocks this epoch is the first to hide. Space accounting builds on these. */
    final Map<Epoch, AtomicLong> hidden = new ConcurrentHashMap<>();

    @Nullable
    Epoch parent;
    /** The first sequence number that belongs to this epoch. */
    long firstSequence;
    /**
     * The numbers of this epoch's {@link Layer}s, ascending. There is one, except between a merge of epochs and the end
     * of the reclaim pass that follows it.
     */
    volatile List<Long> layers;

    /** Whether this epoch is the head of a volume or a snapshot. An unused epoch has at least two children. */
    boolean inUse;

    boolean dirty = true;

    Epoch(long id, long firstSequence, List<Long> layers) {
        this.id = id;
        this.firstSequence = firstSequence;
        this.layers = layers;
    }

    void hide(Epoch ancestor, long count) {
        hidden.computeIfAbsent(ancestor, unused -> new AtomicLong()).addAndGet(count);
        dirty = true;
    }

    long hiddenOf(Epoch ancestor) {
        AtomicLong count = hidden.get(ancestor);
        return count == null ? 0 : count.get();
    }

    long hiddenTotal() {
        return hidden.values().stream().mapToLong(AtomicLong::get).sum();
    }

    /** Returns this epoch and then its ancestors, up to the root. */
    Stream<Epoch> ancestry() {
        return Stream.iterate(this, Objects::nonNull, epoch -> epoch.parent);
    }
}
