package io.blocklane.internal.target.scsi;

import io.blocklane.internal.target.catalog.Access;
import io.blocklane.internal.target.catalog.Catalog;
import io.blocklane.internal.target.catalog.CatalogState;
import io.blocklane.internal.target.catalog.Initiator;
import io.blocklane.internal.target.catalog.VolumeEntry;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/** Logs initiators in, and keeps every live nexus in step with the catalog. */
public final class ScsiCore {
    private final Catalog catalog;
    private final Map<Nexus.Id, Nexus> current = new HashMap<>();
    /** Replaced ones too, until their commands have drained. */
    private final Set<Nexus> live = new HashSet<>();

    private final Map<Long, LogicalUnit> units = new HashMap<>();

    public ScsiCore(Catalog catalog) {
        this.catalog = catalog;
        catalog.onChange(this::applyCatalog);
    }

    public CatalogState catalog() {
        return catalog.state();
    }

    /** Lets a transport refuse before it spends memory on a connection. {@link #login} checks again. */
    public List<Access.Mapping> authorize(Initiator initiator, String target) throws LoginRefusedException {
        Access access = Access.decide(catalog.state(), initiator, target);
        if (access instanceof Access.Granted granted) {
            return granted.luns();
        }
        throw new LoginRefusedException(((Access.Refused) access).reason());
    }

    /**
     * Binds a connection to its nexus, until its task set has drained. Returns whether the nexus existed already.
     *
     * @param replace whether to end the nexus's other connections, or else to join them
     */
    @SuppressWarnings("FutureReturnValueIgnored")
    public synchronized boolean login(
            Initiator initiator, String target, TargetPort port, TaskSet connection, boolean replace)
            throws LoginRefusedException {
        List<Access.Mapping> luns = authorize(initiator, target);
        Nexus.Id id = new Nexus.Id(initiator.portName(), target, port);
        Nexus existing = current.get(id);
        Nexus nexus = existing;
        if (nexus == null || replace) {
            nexus = new Nexus(
                    id,
                    initiator,
                    existing == null
                            ? CompletableFuture.completedFuture(true)
                            : existing.disconnect("the initiator logged in again"));
            nexus.map(luns, this::unit);
            current.put(id, nexus);
            live.add(nexus);
        }
        nexus.connections().add(connection);
        connection.join(nexus);
        // A nexus outlives its predecessors, so that the next login waits for them too.
        CompletableFuture.allOf(connection.drained(), nexus.predecessorsGone()).thenRun(() -> leave(connection));
        return existing != null;
    }

    private synchronized void leave(TaskSet connection) {
        Nexus nexus = connection.nexus();
        nexus.connections().remove(connection);
        if (nexus.connections().isEmpty()) {
            nexus.map(List.of(), this::unit);
            current.remove(nexus.id(), nexus);
            live.remove(nexus);
        }
    }

    private LogicalUnit unit(VolumeEntry entry) {
        return units.computeIfAbsent(entry.spec().id(), id -> new LogicalUnit(catalog.volume(entry), entry.wwid()));
    }

    private synchronized void applyCatalog() {
        for (Nexus nexus : List.copyOf(live)) {
            try {
                nexus.map(authorize(nexus.initiator(), nexus.id().target()), this::unit);
            } catch (LoginRefusedException e) {
                nexus.map(List.of(), this::unit);
                var unused = nexus.disconnect("its access was revoked");
            }
        }
        units.keySet()
                .retainAll(catalog.state().volumes().values().stream()
                        .map(entry -> entry.spec().id())
                        .collect(Collectors.toSet()));
    }
}
