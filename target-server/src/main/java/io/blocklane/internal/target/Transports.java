package io.blocklane.internal.target;

import io.blocklane.internal.target.admin.Portal;
import io.blocklane.internal.target.config.Config;
import io.blocklane.internal.target.config.Demand;
import io.blocklane.internal.target.config.Setting;
import io.blocklane.internal.target.iscsi.IscsiTarget;
import io.blocklane.internal.target.iser.IserTarget;
import io.blocklane.internal.target.rdma.RdmaOptions;
import io.blocklane.internal.target.rdma.RdmaService;
import io.blocklane.internal.target.scsi.ScsiCore;
import io.blocklane.internal.target.scsi.Transport;
import io.blocklane.internal.target.srp.SrpTarget;
import io.blocklane.internal.target.tcp.TcpOptions;
import io.blocklane.internal.target.tcp.TcpService;
import io.blocklane.internal.verbs.Fabric;
import io.blocklane.internal.verbs.RdmaException;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Starts the transports that the configuration asks for and the machine has. */
public final class Transports implements Closeable {
    /** Only a host that withholds its data, or a disk that hangs, takes this long. */
    private static final int DRAIN_SECONDS = 10;

    private interface Listener {
        InetSocketAddress listen(InetAddress host) throws IOException;
    }

    private final Config config;
    private final ScsiCore core;
    private final Server.FabricSource fabric;
    private final IscsiTarget iscsi;
    private final TcpService tcp;
    private final List<Portal> portals = new ArrayList<>();
    private final Set<String> notices = new LinkedHashSet<>();
    private @Nullable RdmaService rdma;

    Transports(Config config, ScsiCore core, Server.FabricSource fabric) throws IOException {
        this.config = config;
        this.core = core;
        this.fabric = fabric;
        iscsi = new IscsiTarget(core, Duration.ofSeconds(config.get(Config.LOGIN_TIMEOUT)));
        tcp = new TcpService(
                iscsi,
                new TcpOptions(
                        config.get(Config.TCP_POLLERS),
                        config.spin(),
                        config.get(Config.MAX_CONNECTIONS),
                        bufferBytes(),
                        peerTimeout()));
    }

    void start() throws IOException {
        start(
                Transport.SRP,
                Config.SRP,
                host -> rdma().listen(
                                new InetSocketAddress(host, config.get(Config.SRP_PORT)), new SrpTarget(rdma(), core)));
        // TCP before iSER: on a software iWARP device both want the same port, and TCP is the one to keep.
        start(
                Transport.ISCSI,
                Config.ISCSI,
                host -> advertise(host, tcp.listen(new InetSocketAddress(host, config.get(Config.ISCSI_PORT))), false));
        start(Transport.ISER, Config.ISER, host -> advertise(host, listenForIser(host), true));
        if (portals.isEmpty()) {
            throw new IOException("no transport can start: "
                    + (notices.isEmpty() ? "enable one in the configuration" : String.join("; ", notices)));
        }
    }

    private void start(Transport transport, Setting<Demand> demand, Listener listener) throws IOException {
        if (config.get(demand) == Demand.OFF) {
            return;
        }
        for (InetAddress host : config.get(Config.LISTEN)) {
            try {
                portals.add(new Portal(transport, listener.listen(host), host.isLoopbackAddress()));
            } catch (RdmaException.Unavailable e) {
                if (config.get(demand) == Demand.REQUIRED) {
                    throw new IOException(demand.key() + " is true, but " + e.getMessage(), e);
                }
                notices.add(e.getMessage());
            }
        }
    }

    private InetSocketAddress listenForIser(InetAddress host) throws IOException {
        RdmaService service = rdma();
        try {
            return service.listen(
                    new InetSocketAddress(host, config.get(Config.ISCSI_PORT)), new IserTarget(service, iscsi));
        } catch (RdmaException e) {
            throw e instanceof RdmaException.Unavailable
                    ? e
                    : new RdmaException.Unavailable("for iSER, " + e.getMessage());
        }
    }

    private InetSocketAddress advertise(InetAddress host, InetSocketAddress reachable, boolean overRdma) {
        iscsi.advertise(new InetSocketAddress(host, reachable.getPort()), overRdma);
        return reachable;
    }

    private RdmaService rdma() throws IOException {
        if (rdma == null) {
            Fabric opened = fabric.open();
            opened.requireLockable(lockedBytesPerConnection(config));

            rdma = new RdmaService(
                    opened,
                    new RdmaOptions(
                            config.get(Config.RDMA_POLLERS),
                            config.spin(),
                            config.get(Config.MAX_CONNECTIONS),
                            bufferBytes(),
                            peerTimeout()),
                    core.refusals());
        }
        return rdma;
    }

    public static long lockedBytesPerConnection(Config config) {
        return config.get(Config.CONNECTION_BUFFER) + Math.max(SrpTarget.maxMessageBytes(), IserTarget.messageBytes());
    }

    private int bufferBytes() {
        return Math.toIntExact(config.get(Config.CONNECTION_BUFFER));
    }

    private Duration peerTimeout() {
        return Duration.ofSeconds(config.get(Config.PEER_TIMEOUT));
    }

    public List<Portal> portals() {
        return List.copyOf(portals);
    }

    /** Why RDMA is off, on some addresses or on all. */
    public List<String> notices() {
        return List.copyOf(notices);
    }

    /** Counts each until its memory is back. */
    public int connections() {
        return tcp.connectionCount() + (rdma == null ? 0 : rdma.connectionCount());
    }

    @Override
    public void close() {
        core.quiesce().completeOnTimeout(null, DRAIN_SECONDS, TimeUnit.SECONDS).join();
        tcp.close();
        if (rdma != null) {
            rdma.close();
        }
    }
}
