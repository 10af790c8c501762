package io.blocklane.internal.target;

import io.blocklane.internal.target.admin.Portal;
import io.blocklane.internal.target.config.Config;
import io.blocklane.internal.target.config.Demand;
import io.blocklane.internal.target.config.Setting;
import io.blocklane.internal.target.rdma.RdmaOptions;
import io.blocklane.internal.target.rdma.RdmaService;
import io.blocklane.internal.target.scsi.ScsiCore;
import io.blocklane.internal.target.srp.SrpTarget;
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
    private interface Listener {
        InetSocketAddress listen(InetSocketAddress address) throws IOException;
    }

    private final Config config;
    private final ScsiCore core;
    private final Server.FabricSource fabric;
    private final List<Portal> portals = new ArrayList<>();
    private final Set<String> notices = new LinkedHashSet<>();
    private @Nullable RdmaService rdma;

    Transports(Config config, ScsiCore core, Server.FabricSource fabric) {
        this.config = config;
        this.core = core;
        this.fabric = fabric;
    }

    void start() throws IOException {
        start("srp", Config.SRP, Config.SRP_PORT, address -> rdma().listen(address, new SrpTarget(rdma(), core)));
        if (portals.isEmpty()) {
            throw new IOException("no transport can start: "
                    + (notices.isEmpty() ? "enable one in the configuration" : String.join("; ", notices)));
        }
    }

    private void start(String scheme, Setting<Demand> demand, Setting<Integer> port, Listener listener)
            throws IOException {
        if (config.get(demand) == Demand.OFF) {
            return;
        }
        for (InetAddress host : config.get(Config.LISTEN)) {
            try {
                portals.add(new Portal(scheme, listener.listen(new InetSocketAddress(host, config.get(port)))));
            } catch (RdmaException.Unavailable e) {
                if (config.get(demand) == Demand.REQUIRED) {
                    throw new IOException(demand.key() + " is true, but " + e.getMessage(), e);
                }
                notices.add(e.getMessage());
            }
        }
    }

    private RdmaService rdma() throws IOException {
        if (rdma == null) {
            Fabric opened = fabric.open();
            int bufferBytes = Math.toIntExact(config.get(Config.CONNECTION_BUFFER));
            opened.requireLockable((long) bufferBytes + SrpTarget.maxMessageBytes());
            rdma = new RdmaService(
                    opened,
                    new RdmaOptions(
                            config.get(Config.POLLERS),
                            Duration.ofNanos(TimeUnit.MICROSECONDS.toNanos(config.get(Config.SPIN_MICROS))),
                            config.get(Config.MAX_CONNECTIONS),
                            bufferBytes,
                            Duration.ofSeconds(config.get(Config.PEER_TIMEOUT))));
        }
        return rdma;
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
        return rdma == null ? 0 : rdma.connectionCount();
    }

    @Override
    public void close() {
        if (rdma != null) {
            rdma.close();
        }
    }
}
