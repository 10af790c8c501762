package io.blocklane.internal.cli;

import static java.util.Objects.requireNonNull;

import io.blocklane.internal.api.Api;
import io.blocklane.internal.server.Server;
import io.blocklane.internal.server.admin.Administration;
import io.blocklane.internal.server.admin.Portal;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.server.config.Setting;
import io.blocklane.internal.verbs.rdmacore.RdmaCore;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(name = "serve", description = "Run the server, until it is stopped by a signal.")
final class ServeCommand implements Callable<Integer> {
    private static final String DEMO = "demo";
    private static final long DEMO_SIZE = 1L << 30;

    @Spec
    CommandSpec command;

    @Mixin
    ServerLocation location;

    @Option(names = "--demo", description = "Make a 1 GiB volume 'demo', open to any host, and print how to attach it.")
    boolean demo;

    @Option(
            names = "--listen",
            paramLabel = "IP",
            description = "An address for the storage ports; repeatable (default: loopback).")
    List<String> listen = new ArrayList<>();

    @Option(
            names = "--iscsi-port",
            paramLabel = "PORT",
            description = "For TCP and, unless iser.port is set, for iSER. Default: 3260.")
    @Nullable
    String iscsiPort;

    @Option(names = "--srp-port", paramLabel = "PORT", description = "Default: 5555.")
    @Nullable
    String srpPort;

    @Option(
            names = "--nvme-port",
            paramLabel = "PORT",
            description = "Serve NVMe/TCP and NVMe/RDMA on this port. Default: 4420, on a new data directory.")
    @Nullable
    String nvmePort;

    @Option(names = "--admin-port", paramLabel = "PORT", description = "Default: 7460.")
    @Nullable
    String adminPort;

    private volatile boolean failed;
    private @Nullable Server server;

    @Override
    public Integer call() throws IOException, InterruptedException {
        Config config = config();
        server = new Server(config, RdmaCore::open);
        Runtime.getRuntime().addShutdownHook(new Thread(this::stop, "shutdown"));
        try {
            while (true) {
                announce(running());
                running().restartDue().join();
                restart(config);
            }
        } catch (IOException | RuntimeException e) {
            failed = true;
            throw e;
        }
    }

    private synchronized Server running() {
        return requireNonNull(server);
    }

    /** A signal waits for this, and then stops the new server. */
    private synchronized void restart(Config config) throws IOException {
        running().close();
        server = new Server(config, RdmaCore::open);
        // The old block cache lies outside the heap, and is freed only by a collection.
        System.gc();
    }

    private void announce(Server server) throws IOException, InterruptedException {
        PrintWriter out = command.commandLine().getOut();
        server.transports().state().notices().forEach(notice -> out.println("RDMA is off: " + notice));
        if (demo) {
            out.println(ExportText.describe(
                            createDemo(server.administration()),
                            server.administration().access().commands(DEMO, null))
                    + "\n");
        }
        out.println("ready "
                + server.transports().portals().stream().map(Portal::toString).collect(Collectors.joining(" "))
                + " admin " + server.admin().url());
        tellSystemd();
    }

    /**
     * Reports readiness, so that `systemctl start` returns when the server is ready. This runs systemd-notify, because
     * Java cannot send to a Unix datagram socket.
     */
    private static void tellSystemd() throws IOException, InterruptedException {
        if (System.getenv("NOTIFY_SOCKET") != null) {
            new ProcessBuilder("systemd-notify", "--ready").inheritIO().start().waitFor();
        }
    }

    private Config config() throws IOException {
        Config config = override(location.config(), "--listen", Config.LISTEN, listen);
        config = override(
                config,
                "--iscsi-port",
                Config.ISCSI_PORT,
                Stream.ofNullable(iscsiPort).toList());
        config = override(
                config,
                "--srp-port",
                Config.SRP_PORT,
                Stream.ofNullable(srpPort).toList());
        config = override(
                config,
                "--nvme-port",
                Config.NVME_PORT,
                Stream.ofNullable(nvmePort).toList());
        if (demo && !config.isSet(Config.NVME) && !config.isSet(Config.NVME_PORT)) {
            config = config.with(Config.NVME, "auto");
        }
        return override(
                config,
                "--admin-port",
                Config.ADMIN_PORT,
                Stream.ofNullable(adminPort).toList());
    }

    private static Config override(Config config, String option, Setting<?> setting, List<String> values) {
        try {
            return values.isEmpty() ? config : config.with(setting, values);
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(option + ": " + e.getMessage(), e);
        }
    }

    /** An existing export is left unchanged, because an administrator may have restricted it. */
    private static Api.ExportView createDemo(Administration admin) throws IOException {
        if (admin.volumes().list().stream().noneMatch(volume -> volume.name().equals(DEMO))) {
            admin.volumes().create(Api.NewVolume.of(DEMO, DEMO_SIZE), false);
        }
        if (!admin.volumes().show(DEMO).exported()) {
            admin.access().createExport(new Api.NewExport(DEMO, null, true, null, null, false), false);
        }
        return admin.access().export(DEMO);
    }

    /**
     * Stops the server, and halts with a status that tells whether every write is on disk. The JVM's own exit status
     * would only reflect the signal.
     */
    private synchronized void stop() {
        Logger log = LoggerFactory.getLogger(ServeCommand.class);
        try {
            running().close();
            if (running().hasEveryWriteOnDisk() && !failed) {
                log.info("Stopped, with every write on disk");
                Runtime.getRuntime().halt(0);
            }
        } catch (IOException | RuntimeException e) {
            log.error("Could not stop cleanly: {}", e.getMessage());
        }
        Runtime.getRuntime().halt(ExitStatus.FAILED);
    }
}
