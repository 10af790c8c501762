package io.blocklane.internal.server.store.snapshot;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A stretch of a volume's history. It owns the blocks written in it, and shows its parent's where it has none. */
public final class Epoch {
    final long id;
    final List<Epoch> children = new ArrayList<>();
    final AtomicLong blocks = new AtomicLong();
    /** How many of each ancestor's blocks this epoch is the first to cover. All figures of space follow from these. */
    final Map<Epoch, AtomicLong> hidden = new ConcurrentHashMap<>();

    @Nullable
    Epoch parent;
    /** The first sequence number that is its own. */
    long birth;
    /** The numbers that its pages are stored under, ascending. There are several from a merge until its sweep is over. */
    List<Long> layers;
    /** Whether a volume or a snapshot ends here. One that is not has two children or more. */
    boolean inUse;

    boolean dirty = true;

    Epoch(long id, long birth, List<Long> layers) {
        this.id = id;
        this.birth = birth;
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

    /** From this one up to the root. */
    Stream<Epoch> ancestry() {
        return Stream.iterate(this, Objects::nonNull, epoch -> epoch.parent);
    }
}
