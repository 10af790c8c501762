package io.blocklane.internal.csi.node;

import io.blocklane.internal.api.Attachment;
import io.blocklane.internal.csi.common.InitiatorName;
import io.blocklane.internal.csi.common.Locks;
import io.blocklane.internal.csi.common.Route;
import io.blocklane.internal.csi.common.SharedKey;
import io.blocklane.internal.csi.common.Storage;
import io.blocklane.internal.csi.common.Transport;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The node's paths to its volumes. It keeps no state of its own: the kernel knows the sessions, and the server the rights. */
final class Connections {
    private static final Logger LOG = LoggerFactory.getLogger(Connections.class);
    private static final int PROBE_MILLIS = 3000;

    private final Storage storage;
    private final String node;
    private final Initiator nvme;
    private final Initiator iscsi;

    Connections(Storage storage, String node, Programs programs, SharedKey key) {
        this.storage = storage;
        this.node = node;
        nvme = new NvmeInitiator(programs, key);
        iscsi = new IscsiInitiator(programs, key);
    }

    private Initiator initiatorFor(Transport transport) {
        return transport.isNvme() ? nvme : iscsi;
    }

    private Initiator initiatorOf(List<Session> sessions) {
        return initiatorFor(sessions.get(0).transport());
    }

    Map<String, List<Session>> byVolume() {
        return Stream.concat(nvme.sessions().stream(), iscsi.sessions().stream())
                .collect(Collectors.groupingBy(session -> session.initiator().volume()));
    }

    List<Session> of(String volume) {
        return byVolume().getOrDefault(volume, List.of());
    }

    Optional<Disk> diskOf(String volume) {
        List<Session> sessions = of(volume);
        return sessions.isEmpty() ? Optional.empty() : initiatorOf(sessions).diskOf(sessions);
    }

    /** Opens the paths that are missing. One is enough to go on with, because {@link #addPaths} is called again later. */
    Disk attach(InitiatorName name, Route route, Attachment attachment) throws IOException {
        requirePlain(attachment);
        Initiator initiator = initiatorFor(route.transport());
        List<Session> sessions = of(name.volume());
        String target = sessions.isEmpty()
                ? initiator.prepare(route.transport(), name, attachment)
                : sessions.get(0).target();
        List<String> failures = connect(name, route, target, attachment);
        if (of(name.volume()).isEmpty()) {
            throw new IOException("cannot log in; if the server refused, `blocklane status` says why: "
                    + String.join("; ", failures));
        }
        failures.forEach(failure -> LOG.warn("Volume {} lacks a path: {}", name.volume(), failure));
        return Sysfs.await(
                "the disk did not appear",
                () -> diskOf(name.volume())
                        .filter(disk ->
                                initiator.isReady(disk, attachment) && disk.size() > 0 && Files.exists(disk.node())));
    }

    /** These values become options for the kernel and arguments for tools that run as root. */
    private static void requirePlain(Attachment attachment) throws IOException {
        if (!Stream.concat(
                        Stream.of(attachment.iqn(), attachment.nqn(), attachment.wwid()),
                        attachment.paths().stream().map(Attachment.Portal::address))
                .allMatch(value -> value.matches("[\\w:][\\w.:%-]*"))) {
            throw new IOException("the server has sent a name or an address that is not valid");
        }
    }

    /** Returns why some paths could not be opened. */
    private List<String> connect(InitiatorName name, Route route, String target, Attachment attachment) {
        List<String> failures = new ArrayList<>();
        for (Attachment.Portal portal : route.pathsOf(attachment)) {
            List<Session> sessions = of(name.volume());
            // A single server's iSCSI volume is used without multipathd, and so over one path.
            boolean hasEnough = !sessions.isEmpty()
                    && !attachment.clustered()
                    && !route.transport().isNvme();
            if (!hasEnough && sessions.stream().noneMatch(session -> session.leadsTo(portal))) {
                try {
                    probe(route.transport(), portal);
                    initiatorFor(route.transport()).connect(route.transport(), name, target, portal);
                } catch (IOException e) {
                    failures.add(portal.address() + " port " + portal.port() + ": " + e.getMessage());
                }
            }
        }
        return failures;
    }

    /** Linux would wait two minutes for a machine that is off, and hold up the node's other NVMe logins meanwhile. */
    private static void probe(Transport transport, Attachment.Portal portal) throws IOException {
        if (!transport.isRdma()) {
            try (Socket socket = new Socket(Proxy.NO_PROXY)) {
                socket.connect(new InetSocketAddress(portal.address(), portal.port()), PROBE_MILLIS);
            }
        }
    }

    /** Opens paths to the nodes that have joined the cluster, or were down, since the volume was attached. */
    void addPaths(String volume, Locks locks) throws IOException {
        List<Session> sessions = of(volume);
        if (!sessions.isEmpty()) {
            Session first = sessions.get(0);
            Route route = Route.of(Map.of(Route.TRANSPORT, first.transport().label()));
            Attachment attachment = storage.attachment(volume, node, route.lane());
            requirePlain(attachment);
            // The lock is taken only now, because the server may be slow to answer. The volume may have been unstaged
            // meanwhile.
            locks.unlessBusy(volume, () -> {
                if (attachment.hostIqns().contains(first.initiator().iqn())
                        && of(volume).stream()
                                .anyMatch(session -> session.initiator().equals(first.initiator()))) {
                    connect(first.initiator(), route, first.target(), attachment)
                            .forEach(failure -> LOG.debug("Volume {} lacks a path: {}", volume, failure));
                }
            });
        }
    }

    /**
     * Fails the volume's waiting I/O if it can never complete, because the node has lost its access. While the server is
     * merely down, the I/O goes on waiting.
     */
    boolean abandonIfRevoked(String volume, List<Session> sessions) throws IOException {
        if (sessions.isEmpty()
                || storage.initiatorOf(volume, node)
                        .equals(Optional.of(sessions.get(0).initiator()))) {
            return false;
        }
        abandon(sessions);
        return true;
    }

    void abandon(List<Session> sessions) throws IOException {
        initiatorOf(sessions).abandon(sessions);
    }

    /** One rescan may not do, because the nodes of a cluster learn of a new size one after another. */
    void awaitSize(String volume, Disk disk, long size) throws IOException {
        Sysfs.await("the disk, or its map in multipathd, did not grow", () -> {
            List<Session> sessions = of(volume);
            if (disk.size() < size && !sessions.isEmpty()) {
                initiatorOf(sessions).rescan(sessions, size);
            }
            return Optional.of(disk).filter(grown -> grown.size() >= size);
        });
    }

    void detach(String volume) throws IOException {
        for (Initiator initiator : List.of(nvme, iscsi)) {
            initiator.disconnect(
                    volume,
                    initiator.sessions().stream()
                            .filter(session -> session.initiator().volume().equals(volume))
                            .toList());
        }
    }
}
