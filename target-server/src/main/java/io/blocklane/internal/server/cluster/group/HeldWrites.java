package io.blocklane.internal.server.cluster.group;

import io.blocklane.internal.server.common.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/** The writes that wait at a leader while their {@link WriteGate} is held. This class is thread-safe. */
final class HeldWrites {
    /** After this the host is told to try again, because aborts and changes of access rights wait for its write. */
    private static final Duration LONGEST_HOLD = Duration.ofSeconds(1);

    private record Held(Work.Change change, long deadline) {}

    private final Clock clock;
    private final int group;
    private final List<Held> held = new ArrayList<>();

    HeldWrites(Clock clock, int group) {
        this.clock = clock;
        this.group = group;
    }

    synchronized void add(Work.Change change) {
        held.add(new Held(change, clock.after(LONGEST_HOLD)));
    }

    /** Removes and returns the writes whose gate is no longer held. */
    List<Work.Change> takeReleased() {
        return take(write -> write.change().gate().stateIn(group) != WriteGate.State.HELD);
    }

    List<Work.Change> takeOverdue() {
        return take(write -> clock.hasReached(write.deadline()));
    }

    List<Work.Change> takeAll() {
        return take(write -> true);
    }

    private synchronized List<Work.Change> take(Predicate<Held> test) {
        List<Work.Change> taken = new ArrayList<>();
        held.removeIf(write -> test.test(write) && taken.add(write.change()));
        return taken;
    }
}
