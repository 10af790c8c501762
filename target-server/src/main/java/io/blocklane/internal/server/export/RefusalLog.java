package io.blocklane.internal.server.export;

import io.blocklane.internal.server.catalog.Names;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Records the logins, peers and copies that were refused. Anyone can cause a refusal, so both the rate of log lines and
 * the memory used are bounded.
 */
public final class RefusalLog {
    private static final Logger LOG = LoggerFactory.getLogger(RefusalLog.class);
    private static final int MAX_RECENT = 50;

    /**
     * @param count how often this refusal has occurred. Repeats share one entry, so that one host's retries do not push
     *     other hosts out of the list
     */
    public record Refusal(String who, String reason, Instant last, long count) {}

    /** Newest first. */
    private final Deque<Refusal> recent = new ArrayDeque<>();

    private final LogBudget budget = new LogBudget("logins are refused");
    private long total;

    public void refused(String who, @Nullable String why) {
        refused("the login", who, why);
    }

    public synchronized void refused(String what, String who, @Nullable String why) {
        String reason = Names.plain(String.valueOf(why));
        remember(who, reason);
        budget.spend(() -> LOG.warn("Refused {} of {}: {}", what, who, reason));
    }

    private void remember(String who, String reason) {
        total++;
        Optional<Refusal> earlier = recent.stream()
                .filter(one -> one.who().equals(who) && one.reason().equals(reason))
                .findAny();
        earlier.ifPresent(recent::remove);
        recent.addFirst(new Refusal(
                who, reason, Instant.now(), earlier.map(Refusal::count).orElse(0L) + 1));
        if (recent.size() > MAX_RECENT) {
            recent.removeLast();
        }
    }

    public synchronized List<Refusal> recent() {
        return List.copyOf(recent);
    }

    public synchronized long total() {
        return total;
    }
}
