package io.blocklane.internal.server;

import io.blocklane.internal.server.admin.ApiValues;
import io.blocklane.internal.server.admin.Portal;
import io.blocklane.internal.server.admin.PortalState;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.server.config.Demand;
import io.blocklane.internal.server.config.Setting;
import io.blocklane.internal.server.export.Transport;
import io.blocklane.internal.server.net.rdma.RdmaOptions;
import io.blocklane.internal.server.net.rdma.RdmaService;
import io.blocklane.internal.server.net.tcp.TcpOptions;
import io.blocklane.internal.server.net.tcp.TcpService;
import io.blocklane.internal.server.nvme.command.NvmeDispatcher;
import io.blocklane.internal.server.nvme.controller.NvmeOptions;
import io.blocklane.internal.server.nvme.controller.NvmeTarget;
import io.blocklane.internal.server.nvme.rdma.NvmeOverRdma;
import io.blocklane.internal.server.nvme.tcp.NvmeOverTcp;
import io.blocklane.internal.server.scsi.command.Dispatcher;
import io.blocklane.internal.server.scsi.core.ScsiCore;
import io.blocklane.internal.server.scsi.iscsi.iser.IserTarget;
import io.blocklane.internal.server.scsi.iscsi.session.IscsiOptions;
import io.blocklane.internal.server.scsi.iscsi.session.IscsiTarget;
import io.blocklane.internal.server.scsi.iscsi.tcp.IscsiOverTcp;
import io.blocklane.internal.server.scsi.srp.SrpTarget;
import io.blocklane.internal.verbs.Fabric;
import io.blocklane.internal.verbs.RdmaException;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs the transports that the configuration asks for and the machine supports. The {@code rdma-listeners} thread
 * periodically opens and closes RDMA listeners as devices appear and disappear.
 */
public final class Transports implements Closeable {
    /** TCP's default is larger than RDMA's, because TCP takes memory only as it is used, and locks none. */
    private static final int TCP_BUFFER_BYTES = 8 << 20;

    private static final Logger LOG = LoggerFactory.getLogger(Transports.class);
    /**
     * How long {@link #close} waits for commands in flight. A command takes this long only if its host withholds data
     * or a disk hangs.
     */
    private static final int DRAIN_SECONDS = 10;

    private static final int RECONCILE_SECONDS = 2;

    private final Config config;
    private final ScsiCore core;
    private final Server.FabricSource fabric;
    private final IscsiTarget iscsi;
    private final NvmeTarget nvme;
    private final Demand nvmeDemand;
    private final TcpService tcp;
    private final ScheduledExecutorService watcher =
            Executors.newSingleThreadScheduledExecutor(task -> new Thread(task, "rdma-listeners"));
    private final Map<Transport, RdmaListeners> rdmaListeners = new EnumMap<>(Transport.class);
    private final List<Portal> tcpPortals = new CopyOnWriteArrayList<>();
    private final List<String> tcpWarnings = new CopyOnWriteArrayList<>();
    private volatile RdmaPortals rdmaPortals = new RdmaPortals(List.of(), List.of(), List.of());
    private volatile @Nullable RdmaService rdma;
    private boolean closed;

    /**
     * An immutable snapshot of the RDMA listeners. Readers use it instead of the lock, which is held across calls that
     * a stuck driver can block.
     */
    private record RdmaPortals(List<Portal> listening, List<Portal> lost, List<String> notices) {}

    Transports(Config config, Storage storage, Server.FabricSource fabric) throws IOException {
        this.config = config;
        core = new ScsiCore(storage.exports(), new Dispatcher());
        nvmeDemand = config.nvme(storage.nvmeByDefault());
        nvme = new NvmeTarget(
                storage.exports(),
                new NvmeOptions(
                        config.get(Config.NVME_QUEUES),
                        Duration.ofSeconds(config.get(Config.LOGIN_TIMEOUT)),
                        config.get(Config.NVME_OPEN_DISCOVERY),
                        ApiValues.VERSION),
                new NvmeDispatcher(),
                storage::knowsNvme,
                connection -> discoveryPortals(connection.transport(), connection.localAddress()));
        this.fabric = fabric;
        iscsi = new IscsiTarget(
                core,
                new IscsiOptions(
                        Duration.ofSeconds(config.get(Config.LOGIN_TIMEOUT)), config.get(Config.OPEN_DISCOVERY)),
                connection -> discoveryPortals(
                        connection.isRdma() ? Transport.ISER : Transport.ISCSI, connection.localAddress()));
        tcp = new TcpService(new TcpOptions(
                config.get(Config.TCP_POLLERS),
                config.spin(),
                config.get(Config.MAX_CONNECTIONS),
                config.isSet(Config.CONNECTION_BUFFER) ? bufferBytes() : TCP_BUFFER_BYTES,
                peerTimeout()));
    }

    void start() throws IOException {
        // TCP starts before RDMA: on an iWARP device both want the same port, and TCP should get it.
        for (InetAddress host : config.get(Config.LISTEN)) {
            if (config.get(Config.ISCSI) != Demand.OFF) {
                listenOnTcp(
                        Transport.ISCSI,
                        new InetSocketAddress(host, config.get(Config.ISCSI_PORT)),
                        new IscsiOverTcp(iscsi));
            }
            if (nvmeDemand != Demand.OFF) {
                listenForNvme(host);
            }
        }
        boolean addressAwaited = false;
        for (Map.Entry<Transport, List<IOException>> transport : reconcile().entrySet()) {
            for (IOException failure : transport.getValue()) {
                if (failure instanceof RdmaListeners.NoAddressYet) {
                    addressAwaited = true;
                } else {
                    refuseToStart(transport.getKey(), failure);
                }
            }
        }
        PortalState state = state();
        if (state.listening().isEmpty() && !addressAwaited) {
            throw new IOException("no transport can start: "
                    + (state.notices().isEmpty()
                            ? "enable one in the configuration"
                            : String.join("; ", state.notices())));
        }
        var unused =
                watcher.scheduleWithFixedDelay(this::watch, RECONCILE_SECONDS, RECONCILE_SECONDS, TimeUnit.SECONDS);
    }

    private void listenOnTcp(Transport transport, InetSocketAddress address, TcpService.Protocol protocol)
            throws IOException {
        tcpPortals.add(new Portal(
                transport, tcp.listen(address, protocol), address.getAddress().isLoopbackAddress()));
    }

    /** A script may start several servers, and give each its own ports for all but NVMe. Each has to start. */
    private void listenForNvme(InetAddress host) throws IOException {
        try {
            listenOnTcp(
                    Transport.NVME_TCP,
                    new InetSocketAddress(host, config.get(Config.NVME_PORT)),
                    new NvmeOverTcp(nvme));
        } catch (IOException e) {
            if (nvmeDemand == Demand.REQUIRED || config.isSet(Config.NVME_PORT)) {
                throw e;
            }
            tcpWarnings.add("NVMe/TCP is off, because the server " + e.getMessage());
            LOG.warn("NVMe/TCP is off, because the server {}", e.getMessage());
        }
    }

    /** Throws, unless the transport's setting allows the server to start despite this failure. */
    private void refuseToStart(Transport transport, IOException failure) throws IOException {
        if (!(failure instanceof RdmaException.Unavailable)
                && !(transport != Transport.SRP && failure instanceof RdmaException)) {
            throw failure;
        }
        if (config.get(demandFor(transport)) == Demand.REQUIRED) {
            throw new IOException(demandFor(transport).key() + " is true, but " + failure.getMessage(), failure);
        }
    }

    private static Setting<Demand> demandFor(Transport rdmaTransport) {
        return switch (rdmaTransport) {
            case SRP -> Config.SRP;
            case ISER -> Config.ISER;
            default -> Config.NVME_RDMA;
        };
    }

    private boolean isWanted(Transport rdmaTransport) {
        return config.get(demandFor(rdmaTransport)) != Demand.OFF
                && !(rdmaTransport.isNvme() && nvmeDemand == Demand.OFF);
    }

    private void watch() {
        try {
            List<Portal> before = rdmaPortals.listening();
            reconcile();
            rdmaPortals.listening().stream()
                    .filter(portal -> !before.contains(portal))
                    .forEach(portal -> LOG.info("Listening on {}", portal));
        } catch (RuntimeException | Error e) {
            // An exception would end the schedule, and the listeners would never come back.
            LOG.error("Watching the RDMA listeners hit a bug", e);
        }
    }

    /** Brings the RDMA listeners up to date. Returns, for each RDMA transport, why any listeners are missing. */
    private synchronized Map<Transport, List<IOException>> reconcile() {
        Map<Transport, List<IOException>> failures = new EnumMap<>(Transport.class);
        for (Transport transport : List.of(Transport.SRP, Transport.ISER, Transport.NVME_RDMA)) {
            try {
                if (!closed && isWanted(transport)) {
                    failures.put(transport, List.copyOf(listenersOf(transport).reconcile()));
                }
            } catch (IOException e) {
                failures.put(transport, List.of(e));
            }
        }
        rdmaPortals = new RdmaPortals(
                rdmaListeners.values().stream()
                        .flatMap(one -> one.portals().stream())
                        .toList(),
                rdmaListeners.values().stream()
                        .flatMap(one -> one.lostPortals().stream())
                        .toList(),
                failures.entrySet().stream()
                        .flatMap(transport -> transport.getValue().stream()
                                .map(failure -> (transport.getKey() != Transport.SRP
                                                        && failure instanceof RdmaException.InUse
                                                ? "for " + (transport.getKey().isNvme() ? "NVMe" : "iSER") + ", "
                                                : "")
                                        + failure.getMessage()))
                        .distinct()
                        .toList());
        return failures;
    }

    private RdmaListeners listenersOf(Transport transport) throws IOException {
        RdmaService service = rdma();
        List<InetAddress> hosts = config.get(Config.LISTEN);
        return rdmaListeners.computeIfAbsent(transport, unused -> switch (transport) {
            case SRP ->
                new RdmaListeners(
                        transport,
                        service,
                        new SrpTarget(service, core),
                        hosts,
                        new RdmaListeners.Ports(config.get(Config.SRP_PORT), OptionalInt.empty()));
            case ISER ->
                new RdmaListeners(
                        transport,
                        service,
                        new IserTarget(service, iscsi),
                        hosts,
                        portsBesideTcp(config.iserPort(), Config.ISER_PORT));
            default ->
                new RdmaListeners(
                        transport,
                        service,
                        new NvmeOverRdma(service, nvme),
                        hosts,
                        portsBesideTcp(config.nvmeRdmaPort(), Config.NVME_RDMA_PORT));
        });
    }

    /** @param own the setting by which the RDMA transport can have another port than its TCP counterpart */
    private RdmaListeners.Ports portsBesideTcp(Setting<Integer> inForce, Setting<Integer> own) {
        int port = config.get(inForce);
        return new RdmaListeners.Ports(
                port,
                config.isSet(own) || port == Character.MAX_VALUE ? OptionalInt.empty() : OptionalInt.of(port + 1));
    }

    private RdmaService rdma() throws IOException {
        RdmaService service = rdma;
        if (service == null) {
            Fabric opened = fabric.open();
            opened.requireLockable(lockedBytesPerConnection(config));
            service = new RdmaService(
                    opened,
                    new RdmaOptions(
                            config.get(Config.RDMA_POLLERS),
                            config.spin(),
                            config.get(Config.MAX_CONNECTIONS),
                            bufferBytes(),
                            peerTimeout()),
                    core.exports().refusals());
            rdma = service;
        }
        return service;
    }

    public static long lockedBytesPerConnection(Config config) {
        return config.get(Config.CONNECTION_BUFFER)
                + Collections.max(List.of(
                        SrpTarget.maxMessageBytes(), IserTarget.messageBytes(), NvmeOverRdma.maxMessageBytes()));
    }

    private int bufferBytes() {
        return Math.toIntExact(config.get(Config.CONNECTION_BUFFER));
    }

    private Duration peerTimeout() {
        return Duration.ofSeconds(config.get(Config.PEER_TIMEOUT));
    }

    public PortalState state() {
        RdmaPortals overRdma = rdmaPortals;
        int limit = config.get(Config.MAX_CONNECTIONS);
        return new PortalState(
                inOrder(overRdma.listening(), tcpPortals),
                inOrder(
                        overRdma.listening(),
                        Stream.of(Transport.ISCSI, Transport.NVME_TCP)
                                .flatMap(transport -> advertised(transport).stream())
                                .toList()),
                overRdma.lost(),
                overRdma.notices(),
                List.copyOf(tcpWarnings),
                tcp.isFull() || rdmaConnections() >= limit);
    }

    /** Sorts portals as the "ready" line lists them: SRP, iSCSI, iSER, and then NVMe. Scripts read that line. */
    private static List<Portal> inOrder(List<Portal> overRdma, List<Portal> overTcp) {
        List<Transport> order =
                List.of(Transport.SRP, Transport.ISCSI, Transport.ISER, Transport.NVME_TCP, Transport.NVME_RDMA);
        return Stream.concat(overRdma.stream(), overTcp.stream())
                .sorted(Comparator.comparingInt(portal -> order.indexOf(portal.transport())))
                .toList();
    }

    private static Setting<List<InetSocketAddress>> advertiseFor(Transport tcpTransport) {
        return tcpTransport.isNvme() ? Config.NVME_ADVERTISE : Config.ADVERTISE;
    }

    private List<Portal> advertised(Transport tcpTransport) {
        List<Portal> listening = tcpPortals.stream()
                .filter(portal -> portal.transport() == tcpTransport)
                .toList();
        if (!config.isSet(advertiseFor(tcpTransport)) || listening.isEmpty()) {
            return listening;
        }
        int ownPort = listening.get(0).address().getPort();
        return config.get(advertiseFor(tcpTransport)).stream()
                .map(address -> new Portal(
                        tcpTransport,
                        new InetSocketAddress(
                                address.getAddress(), address.getPort() == 0 ? ownPort : address.getPort()),
                        address.getAddress().isLoopbackAddress()))
                .toList();
    }

    /**
     * The portals that discovery reports, starting with the one that the initiator connected to. Other portals on a
     * loopback or wildcard address are left out, because remote initiators cannot use them.
     */
    private List<InetSocketAddress> discoveryPortals(Transport transport, InetSocketAddress connectedTo) {
        if (!transport.isRdma() && config.isSet(advertiseFor(transport))) {
            return advertised(transport).stream().map(Portal::address).toList();
        }
        Stream<InetSocketAddress> others = state().listening().stream()
                .filter(portal -> portal.transport() == transport && !portal.local())
                .map(Portal::address)
                .filter(address -> config.get(Config.LISTEN).contains(address.getAddress()));
        return Stream.concat(Stream.of(connectedTo), others).distinct().toList();
    }

    public List<Portal> portals() {
        return state().listening();
    }

    /** The number of connections. A closed connection counts until its memory has been freed. */
    public int connections() {
        return tcp.connectionCount() + rdmaConnections();
    }

    private int rdmaConnections() {
        RdmaService service = rdma;
        return service == null ? 0 : service.connectionCount();
    }

    @Override
    public synchronized void close() {
        closed = true;
        watcher.shutdown();
        core.exports()
                .finishInFlight()
                .completeOnTimeout(null, DRAIN_SECONDS, TimeUnit.SECONDS)
                .join();
        tcp.close();
        rdmaListeners.values().forEach(RdmaListeners::close);
        Optional.ofNullable(rdma).ifPresent(RdmaService::close);
        nvme.close();
    }
}
