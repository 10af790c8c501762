package io.blocklane.internal.cli.attach;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.client.RailStatus;
import io.blocklane.internal.cli.common.InitiatorOptions;
import java.io.Closeable;
import java.io.IOException;
import java.io.PrintWriter;
import java.net.URLEncoder;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code blocklane attach}. */
@Command(
        name = "attach",
        description =
                "Offer a volume, over one URI or several, as NBD: on a Unix socket, and as /dev/nbdN where the kernel has it. It runs until it is stopped by a signal; unmount first.")
public final class AttachCommand implements Callable<Integer> {
    private static final Logger LOG = LoggerFactory.getLogger(AttachCommand.class);
    /** The deadline is long because an I/O error turns a file system read-only, which is worse than waiting. */
    private static final Duration DEADLINE = Duration.ofMinutes(10);

    private static final Duration LAST_FLUSH = Duration.ofSeconds(20);
    private static final Duration STOP_PATIENCE = Duration.ofSeconds(30);
    private static final long WATCH_MILLIS = 1000;

    @Spec
    CommandSpec command;

    @Parameters(
            paramLabel = "URI",
            arity = "1..*",
            description = "The rails to one volume, as `export show` prints them.")
    List<String> uris;

    @Mixin
    InitiatorOptions initiator;

    @Option(names = "--socket", paramLabel = "PATH", description = "Default: a new one in the temporary directory.")
    @Nullable
    Path socket;

    @Option(
            names = "--device",
            paramLabel = "/dev/nbdN",
            description = "Insist on this device (default: a free one, if there is one).")
    @Nullable
    Path device;

    @Option(names = "--no-device", description = "Offer the socket only.")
    boolean noDevice;

    @Option(names = "--lane", paramLabel = "NAME", description = "A lane of the server.")
    @Nullable
    String lane;

    @Option(names = "--read-only", description = "Refuse writes.")
    boolean readOnly;

    /** The resources to close on shutdown, in reverse order of creation. */
    private final Deque<Closeable> parts = new ArrayDeque<>();

    @Override
    public Integer call() throws IOException, InterruptedException {
        if (noDevice && device != null) {
            throw new IllegalArgumentException("give --device or --no-device, not both");
        }
        MountOptions options = initiator.mountOptions(DEADLINE);
        Mount mount = Mount.open(uris, lane == null ? options : options.withLane(lane));
        Runtime.getRuntime().addShutdownHook(new Thread(this::stop, "shutdown"));
        start(mount);
        reportRails(mount);
        return 0;
    }

    private synchronized void start(Mount mount) throws IOException {
        parts.push(mount);
        readOnly |= mount.isReadOnly();
        if (!readOnly) {
            parts.push(mount.withDeadline(LAST_FLUSH)::flush);
        }
        Path path = socket != null
                ? socket.toAbsolutePath()
                : Path.of(
                        System.getProperty("java.io.tmpdir"),
                        "blocklane-" + ProcessHandle.current().pid() + ".sock");
        NbdServer server = new NbdServer(path);
        parts.push(server);
        new Thread(() -> server.serve(mount, readOnly), "nbd-accept").start();
        PrintWriter out = command.commandLine().getOut();
        String ready = "ready nbd+unix:///?socket="
                + URLEncoder.encode(path.toString(), UTF_8).replace("+", "%20").replace("%2F", "/");
        long size = mount.size();
        KernelDevice connected = null;
        if (!noDevice) {
            try {
                connected = KernelDevice.connect(path, device, mount.blockSize());
                parts.push(connected);
                ready += " " + connected.path();
            } catch (IOException e) {
                if (device != null) {
                    throw e;
                }
                out.println("There is no block device: " + e.getMessage());
            }
        }
        parts.push(SizeWatch.start(mount, size, connected));
        out.println(ready);
    }

    private static void reportRails(Mount mount) throws InterruptedException {
        Set<String> down = new HashSet<>();
        while (true) {
            for (RailStatus rail : mount.rails()) {
                if (!rail.isUp() && down.add(rail.uri())) {
                    LOG.warn("{} is down: {}", rail.uri(), rail.fault().orElseThrow());
                } else if (rail.isUp() && down.remove(rail.uri())) {
                    LOG.info("{} is up again", rail.uri());
                }
            }
            Thread.sleep(WATCH_MILLIS);
        }
    }

    private void stop() {
        CompletableFuture<Boolean> closed =
                CompletableFuture.supplyAsync(this::closeParts, task -> new Thread(task, "stop").start());
        CompletableFuture.delayedExecutor(1, TimeUnit.SECONDS)
                .execute(() -> LOG.info(
                        "Waiting up to {} s for the requests in flight, and a flush", STOP_PATIENCE.toSeconds()));
        if (!closed.completeOnTimeout(false, STOP_PATIENCE.toSeconds(), TimeUnit.SECONDS)
                .join()) {
            LOG.error("Stopped before the target had confirmed everything: recent writes may be missing");
            Runtime.getRuntime().halt(1);
        }
    }

    private synchronized boolean closeParts() {
        boolean clean = true;
        while (!parts.isEmpty()) {
            try {
                parts.pop().close();
            } catch (IOException e) {
                LOG.error("Could not stop cleanly: {}", e.getMessage());
                clean = false;
            }
        }
        return clean;
    }
}
