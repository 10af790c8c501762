package io.blocklane.client.internal.session;

import io.blocklane.client.Extent;
import io.blocklane.client.Reservations;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How the target answered a {@link Command}.
 *
 * @param failure what the caller gets unless the command is sent again; null if it succeeded
 * @param reply the result of an operation that reads something other than blocks
 */
public record Outcome(
        @Nullable IOException failure,
        Advice advice,
        Notice notice,
        @Nullable Reply reply) {
    public static final Outcome GOOD = new Outcome(null, Advice.NONE, Notice.NONE, null);

    /** What a failure says about sending the command again. */
    public enum Advice {
        NONE,
        /** The target was busy, aborted the command, or had an event to report first. */
        RETRY,
        /** This path does not serve the volume now. Another path may, perhaps after a leader election. */
        TRY_ANOTHER_PATH,
        /** The target does not support what the command's arguments ask for. */
        UNSUPPORTED
    }

    /** An event that the target has reported with its answer. */
    public enum Notice {
        NONE,
        SIZE_CHANGED,
        LEADER_CHANGED
    }

    public sealed interface Reply {}

    public record Size(long bytes) implements Reply {}

    public record Extents(List<Extent> extents) implements Reply {}

    public record Portals(List<NodePortal> portals) implements Reply {}

    /**
     * @param keys one key for each registered path
     */
    public record Keys(int generation, List<Long> keys) implements Reply {}

    /** @param key 0 if all registrants hold the reservation */
    public record Held(Reservations.Type type, long key) implements Reply {}

    public static Outcome of(@Nullable Reply reply) {
        return new Outcome(null, Advice.NONE, Notice.NONE, reply);
    }
}
