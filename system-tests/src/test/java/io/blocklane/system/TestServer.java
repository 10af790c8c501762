package io.blocklane.system;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.client.Mounts;
import io.blocklane.internal.server.Server;
import io.blocklane.internal.server.Storage;
import io.blocklane.internal.server.admin.AdminServer;
import io.blocklane.internal.server.admin.Administration;
import io.blocklane.internal.server.admin.Portal;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.server.export.Transport;
import io.blocklane.internal.verbs.Fabric;
import io.blocklane.internal.verbs.MemoryFabric;
import io.blocklane.internal.verbs.rdmacore.RdmaCore;
import io.blocklane.system.lab.Lab;
import java.io.IOException;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.List;
import java.util.function.UnaryOperator;

/** A server in this process, on ports of its own. */
public final class TestServer implements AutoCloseable {
    public final Cli cli;
    public final Fabric fabric;

    private Config config;
    private final InstantSource clock;
    private Server server;

    public TestServer(Path directory, Fabric fabric, UnaryOperator<Config> settings) throws IOException {
        this(directory, fabric, settings, InstantSource.system());
    }

    public TestServer(Path directory, Fabric fabric, UnaryOperator<Config> settings, InstantSource clock)
            throws IOException {
        this.clock = clock;
        this.fabric = fabric;
        cli = new Cli(directory);
        String address = fabric instanceof RdmaCore ? Lab.ADDRESS : "127.0.0.1";
        config = settings.apply(Config.DEFAULTS
                .with(Config.DATA_DIR, directory.toString())
                .with(Config.WITNESS_DIR, directory + ".witness")
                .with(Config.LISTEN, address)
                .with(Config.RESERVE, "8M")
                .with(Config.SRP_PORT, "0")
                .with(Config.ISCSI_PORT, "0")
                .with(Config.NVME_PORT, "0")
                .with(Config.ADMIN_PORT, "0"));
        server = new Server(config, () -> fabric, clock);
    }

    public TestServer(Path directory) throws IOException {
        this(directory, new MemoryFabric(), UnaryOperator.identity());
    }

    public Mount mount(String uri, MountOptions options) throws IOException {
        return Mounts.open(uri, options, fabric);
    }

    public Mount mount(List<String> uris, MountOptions options) throws IOException {
        return Mounts.open(uris, options, fabric);
    }

    public AdminServer admin() {
        return server.admin();
    }

    public Administration administration() {
        return server.administration();
    }

    public Storage storage() {
        return server.storage();
    }

    public int connections() {
        return server.transports().connections();
    }

    /** All but iSER keep their ports. */
    public void restart() throws IOException {
        for (Portal portal : server.transports().portals()) {
            if (portal.transport() != Transport.ISER) {
                config = config.with(
                        switch (portal.transport()) {
                            case SRP -> Config.SRP_PORT;
                            case NVME_TCP -> Config.NVME_PORT;
                            case NVME_RDMA -> Config.NVME_RDMA_PORT;
                            default -> Config.ISCSI_PORT;
                        },
                        "" + portal.address().getPort());
            }
        }
        server.close();
        start();
    }

    /** Starts the server again, after {@link #close}. */
    public void start() throws IOException {
        server = new Server(config, () -> fabric, clock);
    }

    @Override
    public void close() throws IOException {
        server.close();
    }
}
