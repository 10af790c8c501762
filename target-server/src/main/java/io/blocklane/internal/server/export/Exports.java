package io.blocklane.internal.server.export;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.proto.LaneAlias;
import io.blocklane.internal.server.catalog.Access;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogState;
import io.blocklane.internal.server.catalog.Initiator;
import io.blocklane.internal.server.catalog.VolumeEntry;
import io.blocklane.internal.server.common.Futures;
import io.blocklane.internal.server.export.reservation.ReservationStore;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The entry point from a storage protocol to the volumes. This class decides which initiator may log in to which
 * target, and keeps one {@link ExportedVolume} for each volume in use, in step with the catalog. It is thread-safe.
 *
 * <p>Lock order: a protocol may call this class while holding a lock of its own, so this class never takes a protocol's
 * lock while holding its own.
 */
public final class Exports implements AutoCloseable {
    /** The reason to give for a login that is deferred because {@link #knowsEveryTarget} is false. */
    public static final String CATALOG_STALE_REASON =
            "this node is behind with the catalog, or was removed; see `blocklane cluster status`";

    /** A storage protocol, which has sessions that a change of the catalog may forbid. */
    public interface Protocol {
        /**
         * Checks every session against the catalog. Completes once no command that is now forbidden can change a
         * volume.
         */
        CompletableFuture<?> reauthorize();
    }

    /**
     * The key of an exported volume. It includes the WWID, because a restore can give a volume a new WWID, and hosts
     * then see a different disk. The key does not change when the volume moves to another group.
     */
    private record Identity(long serial, String wwid) {
        Identity(VolumeEntry entry) {
            this(VolumeSpec.serialOf(entry.id()), entry.wwid());
        }
    }

    private final Catalog catalog;
    private final ReservationStore reservations;
    private final Lanes lanes;
    private final Attachments attachments;
    private final ScheduledExecutorService throttleTimer =
            Executors.newSingleThreadScheduledExecutor(task -> new Thread(task, "throttle"));
    private final RefusalLog refusals = new RefusalLog();
    private final SessionTakeovers takeovers = new SessionTakeovers();
    private final List<Protocol> protocols = new CopyOnWriteArrayList<>();
    private final Map<Identity, ExportedVolume> volumes = new HashMap<>();

    public Exports(Catalog catalog, ReservationStore reservations, Lanes lanes, int connectionsPerHost) {
        this.catalog = catalog;
        this.reservations = reservations;
        this.lanes = lanes;
        attachments = new Attachments(connectionsPerHost, catalog::state);
        reservations.prune(catalog::state);
        catalog.onChange(this::applyCatalog);
    }

    public void add(Protocol protocol) {
        protocols.add(protocol);
    }

    public Attachments attachments() {
        return attachments;
    }

    public CatalogState catalog() {
        return catalog.state();
    }

    /**
     * False on a node whose catalog may be out of date. Such a node must not answer "no such target", because hosts
     * stop retrying on that answer.
     */
    public boolean knowsEveryTarget() {
        return catalog.isCurrent() && !catalog.isUnlisted();
    }

    /** This node's number; 0 on a single server. */
    public int node() {
        return catalog.nodeNumber();
    }

    /** See {@link Catalog#portalGroupNumber}. */
    public int portalGroupNumber() {
        return catalog.portalGroupNumber();
    }

    public boolean hasNode(int number) {
        return number == node() || catalog().cluster().nodes().stream().anyMatch(node -> node.number() == number);
    }

    public RefusalLog refusals() {
        return refusals;
    }

    public SessionTakeovers takeovers() {
        return takeovers;
    }

    public Lanes lanes() {
        return lanes;
    }

    public ReservationStore reservations() {
        return reservations;
    }

    /**
     * Looks up a destination by a target's name, or by the alias of one of the target's lanes. A node that its cluster
     * does not list finds none, because it may have no number to tell a host.
     */
    public Optional<Destination> find(String name) {
        if (catalog.isUnlisted()) {
            return Optional.empty();
        }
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

    /**
     * Returns the LUNs that the initiator may use, or refuses the login. A transport calls this early, to refuse before
     * it spends memory on a connection. The protocol calls it again for the login itself.
     */
    public List<Access.Mapping> authorize(Initiator initiator, String target) throws LoginRefusedException {
        Access access = Access.decide(catalog.state(), initiator, target);
        if (access instanceof Access.Granted granted) {
            return granted.luns();
        }
        throw new LoginRefusedException(((Access.Refused) access).reason());
    }

    public boolean sameHost(Initiator one, Initiator other) {
        return Access.hostOf(catalog.state(), one).equals(Access.hostOf(catalog.state(), other));
    }

    private void schedule(Runnable action, long delayNanos) {
        var unused = throttleTimer.schedule(action, delayNanos, TimeUnit.NANOSECONDS);
    }

    public synchronized ExportedVolume volume(VolumeEntry entry) {
        return volumes.computeIfAbsent(new Identity(entry), identity -> {
            Throttle throttle = new Throttle(this::schedule, System::nanoTime);
            throttle.limit(catalog().limitsOf(entry));
            Volume volume = catalog.volume(entry);
            return new ExportedVolume(
                    volume,
                    entry.wwid(),
                    throttle,
                    reservations.inForce(entry, volume),
                    () -> catalog.isQuiesced(volume.spec().id()));
        });
    }

    /**
     * Reads the catalog under this object's lock, so that a volume that has just been dropped is not exported again.
     */
    synchronized Optional<ExportedVolume> volume(long id) {
        return catalog().readyVolumes().stream()
                .filter(entry -> entry.id() == id)
                .findAny()
                .map(this::volume);
    }

    /** The volumes that hosts have used on this node. */
    public synchronized List<ExportedVolume> volumes() {
        return List.copyOf(volumes.values());
    }

    /** Describes one of the initiators that are logged in to the volume on this node, or are copying to it. */
    public Optional<String> userOf(long id) {
        return volumes().stream()
                .filter(exported -> exported.volume().spec().id() == id)
                .flatMap(ExportedVolume::frontends)
                .flatMap(frontend -> Stream.concat(frontend.loggedIn(), frontend.copying()))
                .map(Initiator::describe)
                .findAny();
    }

    public Activity activity() {
        return new Activity(
                attachments.all().stream()
                        .map(connection -> new Activity.Connection(connection.attachment(), connection.volumes()))
                        // The queues of an NVMe controller are one connection to an administrator.
                        .distinct()
                        .toList(),
                volumes().stream().flatMap(ExportedVolume::uses).toList());
    }

    /**
     * Prepares for shutdown. No more commands start, and the future completes once the commands in flight have been
     * answered. Hosts resend the unanswered commands after the restart.
     */
    public CompletableFuture<?> finishInFlight() {
        return Futures.all(attachments.all().stream().map(Attachments.Attached::finishInFlight));
    }

    /**
     * Applies a catalog change, and waits until the commands that it forbids have ended. The admin who made the change
     * gets an answer only after this method returns.
     */
    private void applyCatalog() {
        // The protocols go first, because a login that read the older catalog may still be adding its volumes.
        CompletableFuture<?> settled = Futures.all(protocols.stream().map(Protocol::reauthorize));
        updateVolumes();
        reservations.prune(catalog::state);
        settled.join();
    }

    private synchronized void updateVolumes() {
        CatalogState state = catalog();
        Map<Identity, VolumeEntry> ready =
                state.readyVolumes().stream().collect(Collectors.toMap(Identity::new, entry -> entry));
        volumes.keySet().retainAll(ready.keySet());
        volumes.forEach((identity, volume) -> volume.update(state.limitsOf(requireNonNull(ready.get(identity)))));
    }

    /** Call this after closing the transports, and before closing the store. */
    @Override
    public void close() {
        throttleTimer.shutdownNow();
        reservations.close();
    }
}
