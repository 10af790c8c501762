package io.blocklane.internal.server.nvme.controller;

import io.blocklane.internal.proto.nvme.Nqn;
import io.blocklane.internal.server.catalog.Initiator;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.common.Futures;
import io.blocklane.internal.server.export.Destination;
import io.blocklane.internal.server.export.Exports;
import io.blocklane.internal.server.export.LoginRefusedException;
import io.blocklane.internal.server.export.PendingLogins;
import io.blocklane.internal.server.export.reservation.NvmeHostId;
import io.blocklane.internal.server.export.reservation.Registrant;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Keeps the controllers of both NVMe transports: it creates them at a Connect command, and ends them or changes their
 * namespaces when the catalog changes. Its lock guards every change to a controller's queues and namespaces.
 */
public final class NvmeTarget implements AutoCloseable {
    /**
     * A host refuses two controllers of a subsystem with one id, so each node of a cluster takes its ids from a range
     * of its own. Ids from FFF0h on are reserved.
     */
    private static final int IDS_PER_NODE = 1024;

    private static final int ID_RANGES = 63;

    private record ControllerName(String target, int id) {}

    private final Exports exports;
    private final NvmeOptions options;
    private final CommandStep dispatcher;
    private final BooleanSupplier clusterReady;
    private final Function<QueueConnection, List<InetSocketAddress>> portals;
    private final PendingLogins pendingLogins = new PendingLogins();
    private final ExecutorService keyExchanges =
            Executors.newSingleThreadExecutor(task -> new Thread(task, "nvme-authentication"));
    private final AtomicLong discoveryGeneration = new AtomicLong();
    /** A controller stays here until its commands have drained. */
    private final Map<ControllerName, Controller> controllers = new HashMap<>();

    private int lastId = ThreadLocalRandom.current().nextInt(IDS_PER_NODE);

    /**
     * @param clusterReady whether every node of the cluster knows NVMe, which a single server always does
     * @param portals gives the addresses of this server that discovery reports on a connection
     */
    public NvmeTarget(
            Exports exports,
            NvmeOptions options,
            CommandStep dispatcher,
            BooleanSupplier clusterReady,
            Function<QueueConnection, List<InetSocketAddress>> portals) {
        this.exports = exports;
        this.options = options;
        this.dispatcher = dispatcher;
        this.clusterReady = clusterReady;
        this.portals = portals;
        exports.add(this::reauthorizeAll);
    }

    public Exports exports() {
        return exports;
    }

    public NvmeOptions options() {
        return options;
    }

    CommandStep dispatcher() {
        return dispatcher;
    }

    boolean isClusterReady() {
        return clusterReady.getAsBoolean();
    }

    PendingLogins pendingLogins() {
        return pendingLogins;
    }

    Executor keyExchanges() {
        return keyExchanges;
    }

    List<InetSocketAddress> portalsFor(QueueConnection connection) {
        return portals.apply(connection);
    }

    long nextDiscoveryGeneration() {
        return discoveryGeneration.incrementAndGet();
    }

    /** Looks up a subsystem by its NQN, or by that of one of its lanes. */
    Optional<Destination> find(String subsystemNqn) {
        String wanted = Names.fold(subsystemNqn);
        return wanted.equals(Nqn.DISCOVERY)
                ? Optional.of(new Destination(
                        Nqn.DISCOVERY, Nqn.DISCOVERY, exports.lanes().standard()))
                : exports.targetNames()
                        .filter(name -> Nqn.ofIscsiName(name).equals(wanted))
                        .findFirst()
                        .flatMap(exports::find);
    }

    /** Creates a controller that serves nothing until its admin queue joins it. */
    synchronized Controller createController(
            NvmeQueue admin, Initiator.Nvme host, Destination destination, String subsystemNqn, long keepAliveMillis)
            throws LoginRefusedException {
        if (!destination.target().equals(Nqn.DISCOVERY)) {
            exports.authorize(host, destination.target());
        }
        ControllerName name = freeName(destination.target());
        WriteFence fence = controllersOf(destination.target())
                .filter(other -> other.registrant().equals(NvmeHostId.of(host)))
                .map(Controller::fence)
                .findAny()
                .orElseGet(WriteFence::new);
        Controller controller = new Controller(this, name.id(), admin, host, destination, subsystemNqn, fence);
        controller.setKeepAliveMillis(keepAliveMillis);
        controllers.put(name, controller);
        return controller;
    }

    /** Ids are used in turn, so that a late Connect for a controller that has gone is unlikely to name a new one. */
    private ControllerName freeName(String target) throws LoginRefusedException {
        int first = 1 + exports.node() % ID_RANGES * IDS_PER_NODE;
        for (int i = 0; i < IDS_PER_NODE; i++) {
            lastId = (lastId + 1) % IDS_PER_NODE;
            ControllerName name = new ControllerName(target, first + lastId);
            if (!controllers.containsKey(name)) {
                return name;
            }
        }
        throw new LoginRefusedException.OverLimit(
                "a subsystem has at most " + IDS_PER_NODE + " controllers on one server");
    }

    synchronized Optional<Controller> findController(Destination destination, int id) {
        return Optional.ofNullable(controllers.get(new ControllerName(destination.target(), id)));
    }

    private Stream<Controller> controllersOf(String target) {
        return controllers.values().stream()
                .filter(controller -> controller.destination().target().equals(target));
    }

    /** The id of one of the host's controllers on this server. */
    public synchronized OptionalInt controllerIdOf(Registrant host, Controller beside) {
        return controllersOf(beside.destination().target())
                .filter(controller -> controller.registrant().equals(host))
                .mapToInt(Controller::id)
                .findAny();
    }

    /** Adds a queue to its controller. The queue's poller thread calls this. */
    void join(Controller controller, NvmeQueue queue) throws IOException, LoginRefusedException {
        boolean stays = controller.mayStay();
        QueueConnection.Use use = !stays
                ? QueueConnection.Use.BRIEF_DISCOVERY
                : queue.isAdmin() ? QueueConnection.Use.ADMIN : QueueConnection.Use.IO;
        // Registering memory takes long, so other pollers must not wait for it.
        queue.connection().admit(use, controller.lane());
        synchronized (this) {
            controller.add(queue, stays);
        }
    }

    /**
     * Ends the subsystem's other controllers that the filter picks. Completes once none of their commands can change a
     * volume.
     */
    public synchronized CompletableFuture<?> endOthers(
            Controller requester, Predicate<Controller> filter, String reason) {
        return Futures.all(
                controllersOf(requester.destination().target())
                        .filter(other -> other != requester && filter.test(other))
                        .toList()
                        .stream()
                        .map(other -> other.end(reason, true)));
    }

    public synchronized boolean hasOther(Controller requester, Predicate<Controller> filter) {
        return controllersOf(requester.destination().target())
                .anyMatch(other -> other != requester && filter.test(other));
    }

    synchronized void forget(Controller controller) {
        controllers.remove(new ControllerName(controller.destination().target(), controller.id()));
    }

    private synchronized CompletableFuture<?> reauthorizeAll() {
        return Futures.all(List.copyOf(controllers.values()).stream().map(Controller::reauthorize));
    }

    /** Call this after closing the transports. */
    @Override
    public void close() {
        keyExchanges.shutdownNow();
    }
}
