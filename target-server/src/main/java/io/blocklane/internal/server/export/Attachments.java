package io.blocklane.internal.server.export;

import io.blocklane.internal.server.catalog.Access;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.Host;
import io.blocklane.internal.server.catalog.Initiator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/**
 * The connections that are logged in, over all protocols, and the limit on how many one host may have. This class is
 * thread-safe.
 */
public final class Attachments {
    /** A connection that has logged in. Any thread may call these methods. */
    public interface Attached {
        Attachment attachment();

        /** The ids of the volumes that the connection can reach. */
        List<Long> volumes();

        /** Stops starting commands. The future completes once the commands in flight have been answered. */
        CompletableFuture<?> finishInFlight();
    }

    /**
     * What the per-host limit is counted by. TCP and RDMA have separate limits on the total of connections, so a host's
     * TCP and RDMA connections are counted separately too.
     */
    private record Account(String host, boolean rdma) {}

    private final int limitPerHost;
    private final Supplier<CatalogState> catalog;
    private final Map<Attached, Account> accounts = new HashMap<>();

    Attachments(int limitPerHost, Supplier<CatalogState> catalog) {
        this.limitPerHost = limitPerHost;
        this.catalog = catalog;
    }

    /** @param replaced the connections that this login ends, which do not count against the limit */
    public synchronized void add(Attached connection, List<? extends Attached> replaced) throws LoginRefusedException {
        Account account = accountOf(connection.attachment());
        long kept = accounts.entrySet().stream()
                .filter(other -> other.getValue().equals(account) && !replaced.contains(other.getKey()))
                .count();
        if (kept >= limitPerHost) {
            throw new LoginRefusedException.OverLimit("it has reached the limit of " + limitPerHost
                    + " connections for one host; see limits.max-connections-per-host");
        }
        accounts.put(connection, account);
    }

    /**
     * A host record that names only a network stands for many machines, so each machine is counted under its own name.
     */
    private Account accountOf(Attachment attachment) {
        Initiator initiator = attachment.initiator();
        return new Account(
                Access.hostOf(catalog.get(), initiator)
                        .filter(initiator::isNamedBy)
                        .map(Host::name)
                        .orElse(initiator.machine()),
                attachment.transport().isRdma());
    }

    public synchronized void remove(Attached connection) {
        accounts.remove(connection);
    }

    synchronized List<Attached> all() {
        return List.copyOf(accounts.keySet());
    }
}
