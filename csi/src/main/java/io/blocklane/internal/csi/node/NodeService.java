package io.blocklane.internal.csi.node;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.api.Attachment;
import io.blocklane.internal.csi.common.CsiException;
import io.blocklane.internal.csi.common.Ids;
import io.blocklane.internal.csi.common.InitiatorName;
import io.blocklane.internal.csi.common.Locks;
import io.blocklane.internal.csi.common.Route;
import io.blocklane.internal.csi.common.SharedKey;
import io.blocklane.internal.csi.common.Storage;
import io.blocklane.internal.csi.common.Usages;
import io.blocklane.internal.csi.wire.Wire;
import io.vertx.grpc.common.GrpcStatus;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Stages a volume once on the node, and publishes it to each pod by a bind mount. Every call first looks at what the kernel
 * has, and does only what is missing, so it can be repeated after an interruption at any point.
 */
public final class NodeService {
    private static final Logger LOG = LoggerFactory.getLogger(NodeService.class);
    private static final Wire.Empty DONE = Wire.Empty.getDefaultInstance();

    private final Storage storage;
    private final String node;
    private final Programs programs;
    private final Connections connections;
    private final Mounts mounts;
    private final Locks locks = new Locks();

    public NodeService(Storage storage, String node, SharedKey key, Programs programs) {
        this.storage = storage;
        this.node = node;
        this.programs = programs;
        connections = new Connections(storage, node, programs, key);
        mounts = new Mounts(programs);
    }

    /** A path is absolute, so no tool takes it for an option. */
    private static Path pathOf(String text, String what) {
        if (!CsiException.required(text, what).matches("/[^\\x00]*[^/\\x00]/*")) {
            throw CsiException.invalid(what + " is not an absolute path");
        }
        return Path.of(text).normalize();
    }

    public Wire.Empty stage(Wire.Stage request) throws IOException {
        Path path = pathOf(request.getStagingPath(), "the staging path");
        Usages.check(request.getUsage());
        String volume = Ids.existingVolume(request.getVolumeId());
        Route route = Route.of(request.getContextMap());
        return locks.with(volume, () -> {
            InitiatorName name = InitiatorName.parse(request.getGrantOrDefault(Route.INITIATOR, ""))
                    .filter(given -> given.volume().equals(volume))
                    .orElseThrow(() ->
                            CsiException.precondition("the controller has not published volume '" + volume + "'"));
            Attachment attachment = storage.attachment(volume, node, route.lane());
            if (!attachment.hostIqns().contains(name.iqn())) {
                throw CsiException.precondition("this publication of volume '" + volume + "' has been withdrawn");
            }
            List<Session> earlier = connections.of(volume);
            // What is left of an earlier publication has missed the writes that other nodes have made since.
            if (earlier.stream().anyMatch(session -> !session.initiator().equals(name))) {
                connections.abandon(earlier);
                release(volume, path);
            } else if (earlier.isEmpty()) {
                mounts.unmount(path);
            }
            Disk disk = connections.attach(name, route, attachment);
            Formatter formatter = new Formatter(programs, disk, attachment);
            if (request.getUsage().hasFileSystem()) {
                mount(disk, formatter, request.getUsage(), attachment.readOnly(), path);
            } else if (!attachment.readOnly()) {
                formatter.eraseMark();
            }
            return DONE;
        });
    }

    private void mount(Disk disk, Formatter formatter, Wire.Usage usage, boolean readOnly, Path path)
            throws IOException {
        String wanted = Usages.fileSystem(usage);
        if (mounts.at(path).isEmpty()) {
            mounts.mount(
                    disk,
                    formatter.ensure(wanted, readOnly),
                    usage.getFileSystem().getOptionsList(),
                    readOnly,
                    path);
        }
        Mounts.Mount mount = mounts.at(path)
                .filter(found -> found.isFileSystemOn(disk) && (wanted.isEmpty() || wanted.equals(found.type())))
                .orElseThrow(() -> new CsiException(
                        GrpcStatus.ALREADY_EXISTS, "another file system is mounted at the staging path"));
        // A clone may be larger than its origin, and a volume may have grown while no node had it.
        mounts.grow(mount, disk);
    }

    public Wire.Empty unstage(Wire.AtPath request) throws IOException {
        Path path = pathOf(request.getPath(), "the staging path");
        String volume = Ids.existingVolume(request.getVolumeId());
        return locks.with(volume, () -> {
            List<Session> sessions = connections.of(volume);
            if (isCutOff(sessions) && !connections.abandonIfRevoked(volume, sessions)) {
                throw new CsiException(
                        GrpcStatus.UNAVAILABLE,
                        "no path to volume '" + volume + "' works, and its last writes wait for one");
            }
            release(volume, path);
            return DONE;
        });
    }

    private static boolean isCutOff(List<Session> sessions) {
        return !sessions.isEmpty() && sessions.stream().noneMatch(Session::live);
    }

    private void release(String volume, Path stagingPath) throws IOException {
        mounts.unmount(stagingPath);
        Optional<Disk> disk = connections.diskOf(volume);
        if (disk.filter(Disk::hasLiveFileSystem).isPresent()) {
            throw CsiException.precondition("volume '" + volume + "' is still mounted elsewhere on this node");
        }
        if (disk.isPresent() && !isCutOff(connections.of(volume))) {
            disk.get().flush();
        }
        connections.detach(volume);
    }

    public Wire.Empty publish(Wire.Publish request) throws IOException {
        Path target = pathOf(request.getTargetPath(), "the target path");
        Usages.check(request.getUsage());
        Path staging = pathOf(request.getStagingPath(), "the staging path");
        String volume = Ids.existingVolume(request.getVolumeId());
        boolean block = request.getUsage().hasBlock();
        boolean readOnly = request.getReadOnly() || Usages.isReadOnly(request.getUsage());
        return locks.with(volume, () -> {
            Optional<Mounts.Mount> staged = mounts.at(staging);
            // Binding the bare staging folder would put the pod's data on the node's own disk.
            Disk disk = connections
                    .diskOf(volume)
                    .filter(found -> block
                            || staged.filter(mount -> mount.isFileSystemOn(found))
                                    .isPresent())
                    .orElseThrow(() -> CsiException.precondition("volume '" + volume + "' is not staged"));
            if (mounts.at(target).isEmpty()) {
                Files.createDirectories(block ? requireNonNull(target.getParent()) : target);
                if (!Files.exists(target)) {
                    Files.createFile(target);
                }
                mounts.bind(block ? disk.node() : staging, target);
            }
            Mounts.Mount mount = mounts.at(target).orElseThrow();
            boolean mayBeReadOnly =
                    readOnly || staged.filter(Mounts.Mount::readOnly).isPresent();
            if (!mount.shows(disk) || (mount.readOnly() && !mayBeReadOnly)) {
                throw new CsiException(GrpcStatus.ALREADY_EXISTS, "the target path has another mount");
            }
            // A bind mount becomes read-only in a second step, which an earlier attempt may not have reached.
            if (readOnly && !mount.readOnly()) {
                mounts.makeReadOnly(target);
            }
            return DONE;
        });
    }

    /** This takes no lock, so that a pod can go while another call waits for the volume's disk. */
    public Wire.Empty unpublish(Wire.AtPath request) throws IOException {
        Path target = pathOf(request.getPath(), "the target path");
        var unused = Ids.existingVolume(request.getVolumeId());
        mounts.unmount(target);
        Files.deleteIfExists(target);
        return DONE;
    }

    private Mounts.Mount mountAt(String volume, String path) throws IOException {
        CsiException.required(path, "the volume's path");
        var unused = Ids.existingVolume(volume);
        return (path.startsWith("/") ? mounts.at(pathOf(path, "the volume's path")) : Optional.<Mounts.Mount>empty())
                .orElseThrow(() -> notMounted(volume, path));
    }

    private static CsiException notMounted(String volume, String path) {
        return CsiException.notFound("volume '" + volume + "' is not mounted at " + CsiException.quote(path));
    }

    public Wire.Capacity expand(Wire.ExpandOnNode request) throws IOException {
        String volume = request.getVolumeId();
        Mounts.Mount mount = mountAt(volume, request.getPath());
        return locks.with(volume, () -> {
            Disk disk = connections
                    .diskOf(volume)
                    .filter(mount::shows)
                    .orElseThrow(() -> notMounted(volume, request.getPath()));
            long size = storage.volume(volume).size();
            if (size < request.getSize().getLeast()) {
                throw new CsiException(
                        GrpcStatus.OUT_OF_RANGE, "the controller has not expanded volume '" + volume + "' that far");
            }
            connections.awaitSize(volume, disk, size);
            if (mount.isFileSystemOn(disk)) {
                // The pod's own mount may be read-only.
                Optional<Mounts.Mount> staged = request.getStagingPath().isEmpty()
                        ? Optional.empty()
                        : mounts.at(pathOf(request.getStagingPath(), "the staging path"));
                mounts.grow(staged.filter(found -> found.isFileSystemOn(disk)).orElse(mount), disk);
            }
            return Wire.Capacity.newBuilder().setBytes(disk.size()).build();
        });
    }

    public Wire.Statistics statistics(Wire.AtPath request) throws IOException {
        String volume = request.getVolumeId();
        Mounts.Mount mount = mountAt(volume, request.getPath());
        List<Session> sessions = connections.of(volume);
        Optional<Disk> disk = connections.diskOf(volume).filter(mount::shows);
        long live = sessions.stream().filter(Session::live).count();
        Wire.Statistics.Builder answer = Wire.Statistics.newBuilder()
                .setCondition(Wire.Condition.newBuilder()
                        .setAbnormal(disk.isEmpty() || live < sessions.size())
                        .setText(
                                disk.isEmpty()
                                        ? "the disk is gone from this node"
                                        : live + " of " + sessions.size() + " paths work"));
        if (disk.isPresent()) {
            answer.addAllAmounts(
                    mount.isFileSystemOn(disk.get())
                            ? mounts.measure(mount.path())
                            : List.of(Mounts.amount(
                                    Wire.Statistics.Unit.BYTES, disk.get().size(), 0, 0)));
        }
        return answer.build();
    }

    /** Opens the paths that volumes lack, and ends the wait of those that the node has lost. Call this periodically. */
    public void maintainPaths() {
        connections.byVolume().forEach((volume, sessions) -> {
            try {
                // The first check takes no lock, because a call that holds it may be waiting for this very disk.
                if (isCutOff(sessions) && connections.abandonIfRevoked(volume, sessions)) {
                    LOG.warn("This node has lost volume {}, so its I/O fails", volume);
                } else {
                    connections.addPaths(volume, locks);
                }
            } catch (IOException | CsiException e) {
                LOG.debug("Cannot check the paths of volume {}: {}", volume, e.getMessage());
            }
        });
    }
}
