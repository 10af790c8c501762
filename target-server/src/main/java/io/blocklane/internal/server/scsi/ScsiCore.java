package io.blocklane.internal.server.scsi;

import io.blocklane.internal.proto.LaneAlias;
import io.blocklane.internal.server.catalog.Access;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.Initiator;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.volume.Records;
import io.blocklane.internal.server.volume.Throttle;
import io.blocklane.internal.server.volume.Volume;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Logs initiators in, and keeps every live nexus in step with the catalog. */
public final class ScsiCore implements AutoCloseable {
    /** Why a login is put off while {@link #knowsEveryTarget} is false. */
    public static final String BEHIND = "this node is behind with the catalog; see `blocklane cluster status`";

    /** A logical unit as one initiator port may use it, through whichever target has it. */
    record Reach(LogicalUnit unit, NexusId nexus, boolean readOnly) {
        void admit(ScsiCommand.Kind kind) throws CheckCondition {
            unit.admit(nexus, kind, readOnly);
        }
    }

    private final Catalog catalog;
    private final ReservationStore reservations;
    private final Lanes lanes;
    private final ScheduledExecutorService throttleTimer =
            Executors.newSingleThreadScheduledExecutor(task -> new Thread(task, "throttle"));
    private final RefusalLog refusals = new RefusalLog();
    private final LogBudget commandLog = new LogBudget("commands are refused");
    private final Evictions evictions = new Evictions();
    private final HostQuota quota;
    private final Map<NexusId, Nexus> nexuses = new HashMap<>();
    private final Map<Long, LogicalUnit> units = new HashMap<>();

    /** A single server's. */
    public ScsiCore(Catalog catalog, Records records, Lanes lanes, int connectionsPerHost) throws IOException {
        this(catalog, new LocalReservations(records), lanes, connectionsPerHost);
    }

    /** A node's. */
    public ScsiCore(Catalog catalog, Lanes lanes, int connectionsPerHost) {
        this(catalog, new SharedReservations(), lanes, connectionsPerHost);
    }

    private ScsiCore(Catalog catalog, ReservationStore reservations, Lanes lanes, int connectionsPerHost) {
        this.lanes = lanes;
        quota = new HostQuota(connectionsPerHost);
        this.catalog = catalog;
        this.reservations = reservations;
        reservations.prune(catalog::state);
        // A change is answered only once no command that it forbids can land.
        catalog.onChange(() -> applyCatalog().join());
    }

    public CatalogState catalog() {
        return catalog.state();
    }

    /** False on a node whose catalog may be out of date. It must not answer "no such target", since hosts give up on that. */
    public boolean knowsEveryTarget() {
        return catalog.isCurrent();
    }

    /** This node's number; 0 on a single server. */
    public int node() {
        return catalog.nodeNumber();
    }

    boolean hasNode(int number) {
        return number == node() || catalog().cluster().nodes().stream().anyMatch(node -> node.number() == number);
    }

    public RefusalLog refusals() {
        return refusals;
    }

    public Evictions evictions() {
        return evictions;
    }

    LogBudget commandLog() {
        return commandLog;
    }

    public Lanes lanes() {
        return lanes;
    }

    /** By a target's name, or by a lane's alias of it. */
    public Optional<Destination> find(String name) {
        LaneAlias alias = catalog.state().exportsOf(name).isEmpty()
                ? LaneAlias.parse(name).orElse(null)
                : new LaneAlias(name, Lane.DEFAULT);
        return alias == null || catalog.state().exportsOf(alias.target()).isEmpty()
                ? Optional.empty()
                : lanes.find(alias.lane()).map(lane -> new Destination(name, alias.target(), lane));
    }

    /** Every name that {@link #find} knows. */
    public Stream<String> targetNames() {
        return catalog.state().targets().stream()
                .flatMap(target -> Stream.concat(
                        Stream.of(target),
                        lanes.all().stream().map(lane -> new LaneAlias(target, lane.name()).toString())));
    }

    ReservationStore reservations() {
        return reservations;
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
            Initiator initiator, Destination destination, Transport transport, TaskSet connection, boolean replace)
            throws LoginRefusedException {
        List<Access.Mapping> luns = authorize(initiator, destination.target());
        NexusId id = new NexusId(initiator.portName(), destination.name(), transport.port(), node());
        Nexus existing = nexuses.get(id);
        // A name is no proof: without this, whoever may use the target could take over another host's session.
        if (existing != null && !existing.isEnded() && !sameHost(existing.initiator(), initiator)) {
            throw new LoginRefusedException(
                    "its port name is in use by " + existing.initiator().describe() + ", which is another host");
        }
        List<TaskSet> replaced = existing != null && replace ? existing.connections() : List.of();
        quota.add(connection, HostQuota.accountOf(catalog.state(), initiator, transport), replaced);
        if (existing != null && replace && !existing.isEnded()) {
            evictions.note(existing.initiator(), initiator);
        }
        Nexus nexus = existing;
        if (nexus == null || replace || nexus.isEnded()) {
            nexus = new Nexus(
                    this,
                    id,
                    initiator,
                    destination,
                    existing == null
                            ? CompletableFuture.completedFuture(true)
                            : existing.end("the initiator logged in again"));
            nexus.map(luns, this::unit);
            nexuses.put(id, nexus);
        }
        nexus.connections().add(connection);
        connection.join(nexus, new Attachment(initiator, destination, transport, Instant.now(), new Traffic()));
        // A nexus outlives its predecessors, so that the next login waits for them too.
        CompletableFuture.allOf(connection.drained(), nexus.predecessorsGone()).thenRun(() -> leave(connection));
        return existing != null;
    }

    private boolean sameHost(Initiator one, Initiator other) {
        return Access.hostOf(catalog.state(), one).equals(Access.hostOf(catalog.state(), other));
    }

    private synchronized void leave(TaskSet connection) {
        Nexus nexus = connection.nexus();
        nexus.connections().remove(connection);
        quota.remove(connection);
        if (nexus.connections().isEmpty()) {
            nexus.map(List.of(), this::unit);
            nexuses.remove(nexus.id(), nexus);
        }
    }

    private LogicalUnit unit(VolumeEntry entry) {
        return units.computeIfAbsent(entry.spec().id(), id -> {
            Throttle throttle = new Throttle(this::schedule, System::nanoTime);
            throttle.limit(entry.limits());
            Volume volume = catalog.volume(entry);
            return new LogicalUnit(
                    volume, entry.wwid(), throttle, reservations.inForce(entry, volume), () -> catalog.isFenced(id));
        });
    }

    synchronized Optional<LogicalUnit> unit(long id) {
        return Optional.ofNullable(units.get(id))
                .or(() -> catalog().readyVolumes().stream()
                        .filter(entry -> entry.id() == id)
                        .findAny()
                        .map(this::unit));
    }

    synchronized List<LogicalUnit> units() {
        return List.copyOf(units.values());
    }

    private void schedule(Runnable action, long delayNanos) {
        var unused = throttleTimer.schedule(action, delayNanos, TimeUnit.NANOSECONDS);
    }

    /** Under the lock that ends nexuses, so that one on its way out leaves no RESERVE behind. */
    synchronized boolean reserve(LunPath path) {
        return !path.nexus().isEnded()
                && path.nexus().path(path.lun()) == path
                && path.unit().reserve(path.nexus().id());
    }

    synchronized Optional<Reach> reach(Nexus from, String wwid) {
        return Access.visibleTo(catalog.state(), from.initiator()).entrySet().stream()
                .flatMap(target -> target.getValue().stream()
                        .filter(mapping -> mapping.volume().wwid().equals(wwid))
                        .map(mapping -> new Reach(
                                unit(mapping.volume()),
                                new NexusId(
                                        from.id().initiatorPort(),
                                        target.getKey()
                                                        .equals(from.destination()
                                                                .target())
                                                ? from.id().target()
                                                : target.getKey(),
                                        from.id().port(),
                                        from.id().node()),
                                mapping.readOnly())))
                .findAny();
    }

    /** Describes one of the initiators that are logged in to the volume here, or are copying to it. */
    public synchronized Optional<String> userOf(long volume) {
        return Stream.ofNullable(units.get(volume))
                .flatMap(unit -> Stream.concat(
                        unit.paths().stream().map(LunPath::nexus),
                        unit.copies().keySet().stream().map(ScsiTask::nexus)))
                .map(nexus -> nexus.initiator().describe())
                .findAny();
    }

    public synchronized Activity activity() {
        return new Activity(
                connections()
                        .map(connection -> new Activity.Connection(
                                connection.attachment(),
                                connection.nexus().paths().stream()
                                        .map(path -> path.unit().volume().spec().id())
                                        .toList()))
                        .toList(),
                units.values().stream().flatMap(LogicalUnit::uses).toList());
    }

    private Stream<TaskSet> connections() {
        return nexuses.values().stream().flatMap(nexus -> nexus.connections().stream());
    }

    /** Before a stop: no more commands start, and the result comes once those under way are answered. Hosts send the others again after the restart. */
    public synchronized CompletableFuture<?> quiesce() {
        return TaskManagement.all(connections().map(TaskSet::quiesce));
    }

    /** Ends every session at the nexus's target port, as a cold reset does. */
    public synchronized void endSessionsBeside(Nexus requester, String reason) {
        if (requester.paths().stream().allMatch(LunPath::isReadOnly)) {
            return;
        }
        List.copyOf(nexuses.values()).stream()
                .filter(nexus -> nexus != requester
                        && nexus.destination()
                                .target()
                                .equals(requester.destination().target())
                        && nexus.id().port() == requester.id().port())
                .forEach(nexus -> {
                    var unused = nexus.end(reason);
                });
    }

    private void reauthorize(Nexus nexus, List<CompletableFuture<?>> settling) {
        List<LunPath> writable =
                nexus.paths().stream().filter(path -> !path.isReadOnly()).toList();
        try {
            nexus.map(authorize(nexus.initiator(), nexus.destination().target()), this::unit);
        } catch (LoginRefusedException e) {
            settling.add(nexus.end("its access was revoked"));
            nexus.map(List.of(), this::unit);
            return;
        }
        writable.stream()
                .filter(path -> nexus.path(path.lun()) != path || path.isReadOnly())
                .forEach(path -> settling.add(TaskManagement.abortOn(path)));
        // SRP's further channels may come from other addresses.
        nexus.connections().forEach(connection -> {
            if (!sameHost(connection.attachment().initiator(), nexus.initiator())) {
                connection.owner().disconnect("its access was revoked");
                settling.add(connection.drained());
            }
        });
    }

    private synchronized CompletableFuture<?> applyCatalog() {
        List<CompletableFuture<?>> settling = new ArrayList<>();
        for (Nexus nexus : List.copyOf(nexuses.values())) {
            if (!nexus.isEnded()) {
                reauthorize(nexus, settling);
            }
        }
        for (LogicalUnit unit : List.copyOf(units.values())) {
            settling.add(TaskManagement.abortCopies(
                    unit, (task, reach) -> !reach(task.nexus(), unit.wwid()).equals(Optional.of(reach))));
        }
        Map<Long, VolumeEntry> ready =
                catalog.state().readyVolumes().stream().collect(Collectors.toMap(VolumeEntry::id, entry -> entry));
        units.entrySet().removeIf(unit -> {
            VolumeEntry entry = ready.get(unit.getKey());
            if (entry == null || !entry.wwid().equals(unit.getValue().wwid())) {
                return true;
            }
            unit.getValue().throttle().limit(entry.limits());
            unit.getValue().announceSize();
            return false;
        });
        reservations.prune(catalog::state);
        return TaskManagement.all(settling.stream());
    }

    /** After the transports, and before the store. */
    @Override
    public void close() {
        throttleTimer.shutdownNow();
        reservations.close();
    }
}
