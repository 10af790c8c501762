package io.blocklane.internal.server.nvme.controller;

import io.blocklane.internal.proto.nvme.Nqn;
import io.blocklane.internal.proto.nvme.Status;
import io.blocklane.internal.proto.nvme.auth.DhchapKeys;
import io.blocklane.internal.server.catalog.Access;
import io.blocklane.internal.server.catalog.Export;
import io.blocklane.internal.server.catalog.Initiator;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.common.Futures;
import io.blocklane.internal.server.export.Attachment;
import io.blocklane.internal.server.export.Destination;
import io.blocklane.internal.server.export.Exports;
import io.blocklane.internal.server.export.Lane;
import io.blocklane.internal.server.export.LoginRefusedException;
import io.blocklane.internal.server.export.TrafficCounters;
import io.blocklane.internal.server.export.Transport;
import io.blocklane.internal.server.export.reservation.NvmeHostId;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/**
 * One host's association with a subsystem: an admin queue, its I/O queues, and the namespaces that the host may use.
 *
 * <p>A controller is new from the Connect command until its admin queue joins it, live from then until {@link #end},
 * and then draining until no volume has a command of it. Its queues and namespaces change under the lock of the
 * {@link NvmeTarget}. Poller threads read the namespaces without a lock.
 */
public final class Controller {
    public static final int MAX_NSID = Export.MAX_LUN + 1;

    private static final Logger LOG = LoggerFactory.getLogger(Controller.class);

    static final class DuplicateQueueException extends IOException {
        DuplicateQueueException(int queueId) {
            super("its controller has a queue " + queueId + " already");
        }
    }

    private final NvmeTarget target;
    private final int id;
    private final NvmeQueue admin;
    private final Initiator.Nvme host;
    private final NvmeHostId registrant;
    private final String subsystemNqn;
    private final Attachment attachment;
    private final WriteFence fence;
    private final KeepAliveTimer keepAlive = new KeepAliveTimer();
    private final Events events = new Events();
    private final Properties properties = new Properties();
    private final AnaState ana = new AnaState();
    private final DiscoveryLog discoveryLog;
    /** A queue stays here until its commands have drained. */
    private final Map<Integer, NvmeQueue> queues = new ConcurrentHashMap<>();

    private volatile @Nullable NamespacePath[] namespaces = new NamespacePath[0];
    private volatile boolean attached;
    private volatile @Nullable CompletableFuture<?> drained;

    @SuppressWarnings("this-escape")
    Controller(
            NvmeTarget target,
            int id,
            NvmeQueue admin,
            Initiator.Nvme host,
            Destination destination,
            String subsystemNqn,
            WriteFence fence) {
        this.target = target;
        this.id = id;
        this.admin = admin;
        this.host = host;
        this.subsystemNqn = subsystemNqn;
        this.fence = fence;
        registrant = NvmeHostId.of(host);
        attachment =
                new Attachment(host, destination, admin.connection().transport(), Instant.now(), new TrafficCounters());
        discoveryLog = new DiscoveryLog(target, host, admin.connection());
    }

    public NvmeTarget target() {
        return target;
    }

    public int id() {
        return id;
    }

    public Initiator.Nvme host() {
        return host;
    }

    public NvmeHostId registrant() {
        return registrant;
    }

    /** The subsystem's name, as the host spelt it. */
    public String subsystemNqn() {
        return subsystemNqn;
    }

    /** All the controller's queues share it, so an administrator sees the controller as one connection. */
    public Attachment attachment() {
        return attachment;
    }

    public Destination destination() {
        return attachment.destination();
    }

    Lane lane() {
        return destination().lane();
    }

    public boolean isDiscovery() {
        return destination().target().equals(Nqn.DISCOVERY);
    }

    /** The keys that the host has to prove on each queue, or null. */
    @Nullable
    DhchapKeys keys() {
        return isDiscovery() && target.options().openDiscovery() ? null : host.proven();
    }

    WriteFence fence() {
        return fence;
    }

    public Events events() {
        return events;
    }

    public Properties properties() {
        return properties;
    }

    public AnaState ana() {
        return ana;
    }

    public DiscoveryLog discoveryLog() {
        return discoveryLog;
    }

    public @Nullable NamespacePath path(int nsid) {
        @Nullable NamespacePath[] current = namespaces;
        return nsid > 0 && nsid < current.length ? current[nsid] : null;
    }

    /** In ascending order of their ids. */
    public List<NamespacePath> paths() {
        return Stream.of(namespaces).filter(Objects::nonNull).toList();
    }

    /**
     * Anyone can open a discovery controller. So it may stay, and counts against the limits of logged-in connections,
     * only if it has something to show and its host has proven any key that it has.
     */
    boolean mayStay() {
        return !isDiscovery() || ((host.proven() == null || keys() != null) && !discoveryLog.isEmpty());
    }

    /** Whether the controller counts among the logged-in connections. See {@link #mayStay}. */
    boolean isAttached() {
        return attached;
    }

    boolean isEnded() {
        return drained != null;
    }

    boolean takesQueueOf(Initiator.Nvme other, String otherSubsystemNqn, Transport transport) {
        return attached
                && !isDiscovery()
                && !isEnded()
                && NvmeHostId.of(other).equals(registrant)
                && otherSubsystemNqn.equals(subsystemNqn)
                && transport == attachment.transport();
    }

    /** Completes once the controller has no other queue with the id of this one. */
    CompletableFuture<?> vacancyFor(NvmeQueue queue) {
        NvmeQueue earlier = queues.get(queue.id());
        return earlier == null
                ? CompletableFuture.completedFuture(true)
                : earlier.tasks().drained();
    }

    /** The caller holds the target's lock. */
    void add(NvmeQueue queue, boolean stays) throws IOException, LoginRefusedException {
        NvmeQueue earlier = queues.get(queue.id());
        if (isEnded()
                || (earlier != null
                        && earlier.isClosed()
                        && !earlier.tasks().drained().isDone())) {
            throw new IOException("its controller, or its earlier queue, is still closing");
        }
        if (earlier != null && !earlier.isClosed()) {
            throw new DuplicateQueueException(queue.id());
        }
        if (!isFromHost(queue)) {
            throw new LoginRefusedException("an I/O queue comes from an address that is not its host's");
        }
        Exports exports = target.exports();
        if (queue == admin && !isDiscovery()) {
            map(exports.authorize(host, destination().target()));
        }
        if (stays) {
            exports.attachments().add(queue, Stream.ofNullable(earlier).toList());
            attached = true;
        }
        queues.put(queue.id(), queue);
        var unused = queue.tasks().drained().thenRun(() -> {
            queues.remove(queue.id(), queue);
            exports.attachments().remove(queue);
        });
        queue.joined(this);
        keepAlive();
        if (queue != admin) {
            ana.ioQueueJoined();
        } else if (!isDiscovery()) {
            LOG.info(
                    "{} opened in lane {} ({})",
                    describe(),
                    lane().name(),
                    queue.connection().describeRoute());
        }
    }

    /** A host's queues may come from different addresses, and a name alone proves nothing. */
    private boolean isFromHost(NvmeQueue queue) {
        return target.exports()
                .sameHost(host, host.at(queue.connection().peerAddress().getAddress()));
    }

    private String describe() {
        return (attachment.transport().isRdma() ? "NVMe/RDMA" : "NVMe/TCP") + " controller " + id + " of "
                + host.describe() + " to " + subsystemNqn;
    }

    /** Replaces the namespaces. Unchanged ones keep their paths, and the host is told of the others. */
    private void map(List<Access.Mapping> mappings) {
        List<NamespacePath> before = paths();
        @Nullable NamespacePath[] next = new NamespacePath[MAX_NSID + 1];
        List<NamespacePath> changed = new ArrayList<>();
        for (Access.Mapping mapping : mappings) {
            int nsid = Export.nsidOf(mapping.lun());
            Namespace namespace = Namespace.of(target.exports().volume(mapping.volume()));
            NamespacePath known = path(nsid);
            NamespacePath path = known != null && known.namespace() == namespace
                    ? known
                    : new NamespacePath(this, nsid, namespace, mapping.readOnly());
            if (path.setReadOnly(mapping.readOnly()) || path != known) {
                changed.add(path);
            }
            next[nsid] = path;
        }
        // The namespaces list the new paths first, so that no command can run on a path that an abort would miss.
        changed.forEach(path -> path.namespace().paths().add(path));
        namespaces = next;
        before.stream().filter(path -> next[path.nsid()] != path).forEach(path -> {
            path.namespace().paths().remove(path);
            changed.add(path);
        });
        if (!before.isEmpty() && !changed.isEmpty()) {
            changed.forEach(path -> events.namespaceChanged(path.nsid()));
            // Linux makes a disk of a new namespace only once the ANA log has listed it.
            anaChanged();
        }
    }

    void anaChanged() {
        if (target.exports().node() != 0) {
            ana.changed();
            events.raise(Events.Kind.ANA_CHANGED);
        }
    }

    /** Applies the catalog. Completes once no command that it forbids can change a volume. */
    CompletableFuture<?> reauthorize() {
        if (drained != null || queues.isEmpty()) {
            return Objects.requireNonNullElse(drained, CompletableFuture.completedFuture(true));
        }
        if (isDiscovery()) {
            if (discoveryLog.refresh()) {
                events.raise(Events.Kind.DISCOVERY_CHANGED);
            }
            return CompletableFuture.completedFuture(true);
        }
        if (!queues.values().stream().allMatch(this::isFromHost)) {
            return end("its access was revoked", true);
        }
        List<NamespacePath> writable =
                paths().stream().filter(path -> !path.isReadOnly()).toList();
        try {
            map(target.exports().authorize(host, destination().target()));
        } catch (LoginRefusedException e) {
            return end("its access was revoked", true);
        }
        return Futures.all(writable.stream()
                .filter(path -> path(path.nsid()) != path || path.isReadOnly())
                .map(path -> abortCommandsFor(path.nsid(), Status.ABORT_REQUESTED)));
    }

    private Stream<NvmeQueue> ioQueues() {
        return queues.values().stream().filter(queue -> queue != admin);
    }

    /** Completes once no command that has arrived for the namespace can change its volume. */
    CompletableFuture<?> abortCommandsFor(int nsid, Status status) {
        return Futures.all(ioQueues().map(queue -> queue.tasks().abortCommandsFor(nsid, status)));
    }

    /** Tells whether the command was stopped before it ran. */
    public CompletableFuture<Boolean> abortCommand(int queueId, int commandId) {
        NvmeQueue queue = queues.get(queueId);
        return queue == null
                ? CompletableFuture.completedFuture(false)
                : queue.tasks().abortCommand(commandId);
    }

    public boolean hasIoQueues() {
        return ioQueues().findAny().isPresent();
    }

    /** Carries out a controller reset. Completes once the commands of the closed I/O queues have drained. */
    public CompletableFuture<?> reset() {
        events.reset();
        synchronized (target) {
            CompletableFuture<?> closed = Futures.all(ioQueues().map(queue -> queue.end("its controller was reset")));
            fence.raiseUntil(closed);
            return closed;
        }
    }

    public long keepAliveMillis() {
        return keepAlive.millis();
    }

    public void setKeepAliveMillis(long millis) {
        keepAlive.set(millis == 0 && isDiscovery() ? KeepAliveTimer.DISCOVERY_MILLIS : millis);
    }

    /** Restarts the keep-alive timer, unless it has run out. */
    public void keepAlive() {
        keepAlive.restart(System.nanoTime());
    }

    /** The timer is read here and not only at each tick, because the server itself may have been paused. */
    public boolean isLive() {
        return drained == null && !keepAlive.hasRunOut(System.nanoTime());
    }

    /**
     * Whether the host is still waiting for this controller's answers, as far as its keep-alives tell. If not, it may
     * have sent a write again on another path.
     */
    public boolean takesWrites() {
        return drained == null && !keepAlive.isOverdue(System.nanoTime());
    }

    /** Completes once the controller takes writes again. It never does for a controller that ends. */
    CompletableFuture<Boolean> whenTakingWrites() {
        return isEnded() ? new CompletableFuture<>() : keepAlive.whenOnTime(System.nanoTime());
    }

    void tick(long now) {
        if (keepAlive.hasRunOut(now)) {
            var unused = end("its host sent no keep-alive for " + keepAlive.millis() + " ms", false);
        } else if (ana.isSuperseded(paths())) {
            var unused = end("another node leads its volumes now", true);
        }
    }

    /**
     * Closes every queue, and writes the only log line for that. The future completes once none of the controller's
     * commands can change a volume. Any thread may call this, any number of times.
     */
    CompletableFuture<?> end(String reason, boolean orderly) {
        synchronized (target) {
            CompletableFuture<?> ending = drained;
            if (ending == null) {
                logEnd(reason, orderly);
                ending = Futures.all(Stream.concat(Stream.of(admin), ioQueues()).map(queue -> queue.end(reason)));
                drained = ending;
                fence.raiseUntil(ending);
                var unused = ending.thenRun(this::forget);
            }
            return ending;
        }
    }

    private void logEnd(String reason, boolean orderly) {
        if (queues.isEmpty() || (isDiscovery() && orderly)) {
            return;
        }
        if (isDiscovery()) {
            target.exports().refusals().refused("the NVMe discovery", host.describe(), reason);
        } else {
            LOG.atLevel(orderly ? Level.INFO : Level.WARN).log("{} closed: {}", describe(), Names.plain(reason));
        }
    }

    private void forget() {
        synchronized (target) {
            paths().forEach(path -> path.namespace().paths().remove(path));
            target.forget(this);
        }
    }
}
