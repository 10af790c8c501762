package io.blocklane.client.internal.multipath;

import static java.util.Objects.requireNonNull;

import io.blocklane.client.RailStatus;
import io.blocklane.client.internal.session.Command;
import io.blocklane.client.internal.session.CommandData;
import io.blocklane.client.internal.session.Daemons;
import io.blocklane.client.internal.session.Geometry;
import io.blocklane.client.internal.session.Login;
import io.blocklane.client.internal.session.MemoryPool;
import io.blocklane.client.internal.session.NodePortal;
import io.blocklane.client.internal.session.Operation;
import io.blocklane.client.internal.session.Outcome;
import io.blocklane.client.internal.session.RefusedException;
import io.blocklane.client.internal.session.Session;
import io.blocklane.client.internal.session.Settings;
import io.blocklane.client.internal.session.TargetUri;
import io.blocklane.client.internal.session.VolumeDescription;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The state that all queues of a mount share: the rails, the owed fences, the reservation key, the memory pool and the
 * volume's description. Any thread may use it. The I/O path only reads this state, and takes no lock.
 */
public final class MountState {
    private static final long FENCE_POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(10);
    /**
     * The volumes, by {@link #nameOf}, whose mount was closed with a fence still owed, so that old writes may yet land.
     * The next mount of such a volume in this process resets the volume first.
     */
    private static final Set<String> UNFENCED = ConcurrentHashMap.newKeySet();

    /** The limit on rails, including those learned from all the nodes that a volume may move through. */
    private static final int MAX_KNOWN_RAILS = 64;

    /** Rails are only ever appended, so an index stays valid. */
    final List<Rail> rails;

    final Fences fences = new Fences();
    final Settings settings;
    final Registration registration = new Registration();

    private final Session.Factory sessions;
    private final MemoryPool memory = new MemoryPool();

    private volatile @Nullable VolumeDescription description;
    private volatile boolean closed;

    public MountState(List<String> uris, Settings settings, Session.Factory sessions) {
        if (uris.isEmpty() || uris.size() > Multipath.MAX_RAILS) {
            throw new IllegalArgumentException("a mount takes from 1 to " + Multipath.MAX_RAILS + " URIs");
        }
        rails = new CopyOnWriteArrayList<>(
                uris.stream().map(TargetUri::parse).map(Rail::new).toList());
        rails.forEach(rail -> settings.identity().requireUsableOver(rail.uri.transport()));

        this.settings = settings;
        this.sessions = sessions;
    }

    /** Logs in on a rail, and verifies that the rail leads to this mount's volume. */
    Session connect(Rail rail, Login login) throws IOException {
        Session session = null;
        try {
            session = sessions.connect(login);
            VolumeDescription found = session.describe();
            if (UNFENCED.contains(nameOf(found))) {
                session.resetVolume();
                // A reset stops only the writes sent to this node, so in a cluster it must be the serving node.
                if (found.node() == VolumeDescription.NO_NODE || isServing(session)) {
                    UNFENCED.remove(nameOf(found));
                }
            }
            adopt(found, rail);
            rail.portalGroup = session.portalGroup();
            rail.node = found.node();
            rail.fault = null;
            learn(rail, found.portals());
            return session;
        } catch (IOException | RuntimeException | Error e) {
            if (session != null) {
                session.close();
            }
            rail.fault = String.valueOf(e.getMessage());
            throw e;
        }
    }

    /** Names a volume by its identity. A volume without one has a single rail, whose URI names it. */
    private String nameOf(VolumeDescription volume) {
        return volume.identity().isEmpty() ? rails.get(0).uri.toString() : volume.identity();
    }

    void leaveFenceToNextMount() {
        UNFENCED.add(nameOf(requireNonNull(description)));
    }

    private static boolean isServing(Session session) throws IOException {
        Command probe = new QueuedCommand(Operation.PROBE);
        session.run(probe);
        return probe.outcome().failure() == null;
    }

    /** Adds a rail to each node that has none yet, with the same transport as the rail that reported the portals. */
    synchronized void learn(Rail from, List<NodePortal> portals) {
        for (NodePortal portal : portals) {
            TargetUri uri = portal.uriLike(from.uri);
            if (portal.transport() == from.uri.transport()
                    && rails.size() < MAX_KNOWN_RAILS
                    && rails.stream()
                            .noneMatch(rail -> rail.node == portal.node()
                                    || (rail.uri.host().equals(uri.host()) && rail.uri.port() == uri.port()))) {
                Rail rail = new Rail(uri);
                rail.node = portal.node();
                rails.add(rail);
            }
        }
    }

    private void adopt(VolumeDescription found, Rail rail) throws RefusedException {
        if (found.identity().isEmpty() && rails.size() > 1) {
            throw new RefusedException(
                    rail.uri + " does not identify its volume, so it cannot be one of several rails");
        }
        synchronized (this) {
            VolumeDescription known = description;
            if (known == null) {
                description = found;
            } else if (!known.identity().equals(found.identity())
                    || known.geometry().blockSize() != found.geometry().blockSize()) {
                throw new RefusedException(
                        "the URIs lead to different volumes: " + rail.uri + " is not the one already mounted");
            }
        }
        resize(found.geometry().size());
    }

    void resize(long size) {
        synchronized (this) {
            VolumeDescription known = requireNonNull(description);
            if (known.geometry().size() == size) {
                return;
            }
            description = known.withSize(size);
        }
        Daemons.start(
                "blocklane-resize", () -> settings.onResize().accept(geometry().size()));
    }

    /** Updates the size from the answer to {@link Operation#READ_SIZE}. An answer without a valid size is ignored. */
    void resize(Outcome answer) {
        if (answer.reply() instanceof Outcome.Size size) {
            resize(size.bytes());
        }
    }

    /**
     * Returns the lane's IP type of service. Only the target knows the value, so the first use of a lane may need an
     * extra login.
     */
    int typeOfService(String lane) throws IOException {
        if (description == null) {
            new Multipath(this, null).close(false);
            rails.forEach(Rail::resetStatus);
        }
        Map<String, Integer> lanes = requireNonNull(description).lanes();
        Integer typeOfService = lanes.get(lane);
        if (typeOfService == null) {
            throw new IllegalArgumentException("the target has no lane '" + lane + "': it has "
                    + (lanes.isEmpty() ? "none" : String.join(", ", lanes.keySet())));
        }
        return typeOfService;
    }

    public Geometry geometry() {
        return requireNonNull(description).geometry();
    }

    public boolean isReadOnly() {
        return requireNonNull(description).readOnly();
    }

    public MemoryPool memory() {
        return memory;
    }

    public List<RailStatus> status() {
        return rails.stream().map(Rail::status).toList();
    }

    public boolean isClosed() {
        return closed;
    }

    /** Closes the mount, after waiting up to one rail timeout for the owed fences to be settled. */
    public void close() throws IOException {
        long deadline = System.nanoTime() + settings.railTimeout().toNanos();
        while (!closed && fences.areAnyOwed() && System.nanoTime() - deadline < 0) {
            LockSupport.parkNanos(FENCE_POLL_NANOS);
        }
        boolean wasOpen = !closed;
        // Set this first. A path that dies now then either sees it, or has its fence seen below.
        closed = true;
        if (wasOpen && fences.areAnyOwed()) {
            leaveFenceToNextMount();
            throw new IOException(
                    "writes that failed may still land, since no rail is up to stop them. The next mount in this process"
                            + " stops them. Before you mount the volume elsewhere, reset the logical unit");
        }
    }

    public Request transfer(Operation operation, long offset, ByteBuffer data) {
        return new Request.Transfer(geometry(), operation, offset, CommandData.of(data));
    }

    public Request transfer(Operation operation, long offset, MemoryPool.Memory pooled, int start, int length) {
        return new Request.Transfer(
                geometry(), operation, offset, new CommandData(pooled.bytes, start, length, pooled));
    }

    public Request flush() {
        return Request.of(new QueuedCommand(Operation.FLUSH));
    }

    public Request discard(long offset, long length) {
        return new Request.Discard(geometry(), offset, length);
    }

    public Request compareAndWrite(long offset, ByteBuffer expected, ByteBuffer replacement) {
        Geometry geometry = geometry();
        int length = expected.remaining();
        geometry.check(offset, length);
        if (length != replacement.remaining() || length == 0 || length > geometry.maxCompare()) {
            throw new IllegalArgumentException(
                    geometry.maxCompare() == 0
                            ? "the target has no compare-and-write"
                            : "compare-and-write takes two buffers of one length, from " + geometry.blockSize() + " to "
                                    + geometry.maxCompare() + " bytes");
        }

        ByteBuffer both =
                ByteBuffer.allocate(2 * length).put(expected.duplicate()).put(replacement.duplicate());
        return Request.of(new QueuedCommand(Operation.COMPARE_AND_WRITE, offset, length, CommandData.of(both)));
    }
}
