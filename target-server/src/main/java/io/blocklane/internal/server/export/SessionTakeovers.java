package io.blocklane.internal.server.export;

import io.blocklane.internal.server.catalog.Initiator;
import io.blocklane.internal.server.catalog.Names;
import java.net.InetAddress;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Detects sessions that were replaced by a login from another address. A single takeover may be a host that has moved.
 * Takeovers back and forth mean that two machines have the same initiator name, such as clones of one image, and share
 * a disk without knowing it.
 */
public final class SessionTakeovers {
    private static final Logger LOG = LoggerFactory.getLogger(SessionTakeovers.class);
    private static final Duration MEMORY = Duration.ofMinutes(5);
    private static final int MAX_REMEMBERED = 50;

    /** @param mutual whether each address has taken the session over from the other */
    private record Takeover(String name, InetAddress winner, InetAddress loser, boolean mutual, long nanos) {
        String describe() {
            return "initiator " + Names.quote(name) + " at " + winner.getHostAddress()
                    + " took over its own session from "
                    + loser.getHostAddress() + (mutual ? ", and they take turns" : "")
                    + ": if these are two machines, give each a name of its own";
        }
    }

    private final LogBudget budget = new LogBudget("sessions are taken over");
    /** By initiator name, oldest first. */
    private final Map<String, Takeover> recent = new LinkedHashMap<>();

    public synchronized void note(Initiator evicted, Initiator successor) {
        if (evicted.address().equals(successor.address())) {
            return;
        }
        forgetOld();
        Takeover before = recent.remove(successor.name());
        boolean mutual = before != null && (before.mutual() || before.loser().equals(successor.address()));
        Takeover takeover =
                new Takeover(successor.name(), successor.address(), evicted.address(), mutual, System.nanoTime());
        recent.put(successor.name(), takeover);
        if (recent.size() > MAX_REMEMBERED) {
            recent.remove(recent.keySet().iterator().next());
        }
        budget.spend(() -> LOG.warn("The {}", takeover.describe()));
    }

    private void forgetOld() {
        recent.values().removeIf(takeover -> System.nanoTime() - takeover.nanos() > MEMORY.toNanos());
    }

    public synchronized List<String> warnings() {
        forgetOld();
        return recent.values().stream().map(Takeover::describe).toList();
    }

    public synchronized boolean anyAreMutual() {
        forgetOld();
        return recent.values().stream().anyMatch(Takeover::mutual);
    }
}
