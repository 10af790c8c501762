package io.blocklane.internal.server.scsi;

import io.blocklane.internal.server.catalog.Access;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.Host;
import io.blocklane.internal.server.catalog.Initiator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Keeps one host from taking all of the server's connections. {@link ScsiCore}'s lock guards it. */
final class HostQuota {
    /** TCP and RDMA each have their own limit on all connections, so each has its own for a host. */
    record Account(String holder, boolean rdma) {}

    private final int limit;
    private final Map<TaskSet, Account> accounts = new HashMap<>();

    HostQuota(int limit) {
        this.limit = limit;
    }

    /** A record that is only a network stands for many machines, so those count by their own names. */
    static Account accountOf(CatalogState catalog, Initiator initiator, Transport transport) {
        return new Account(
                Access.hostOf(catalog, initiator)
                        .filter(initiator::isNamedBy)
                        .map(Host::name)
                        .orElse(initiator.machine()),
                transport != Transport.ISCSI);
    }

    /** @param replaced the connections that this login ends */
    void add(TaskSet connection, Account account, List<TaskSet> replaced) throws LoginRefusedException {
        long kept = accounts.entrySet().stream()
                .filter(other -> other.getValue().equals(account) && !replaced.contains(other.getKey()))
                .count();
        if (kept >= limit) {
            throw new LoginRefusedException.OverLimit("it has reached the limit of " + limit
                    + " connections for one host; see limits.max-connections-per-host");
        }
        accounts.put(connection, account);
    }

    void remove(TaskSet connection) {
        accounts.remove(connection);
    }
}
