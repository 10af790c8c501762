package io.blocklane.system.bench;

import io.blocklane.client.IoBuffer;
import io.blocklane.client.IoQueue;
import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.verbs.MemoryFabric;
import io.blocklane.system.Noise;
import io.blocklane.system.Shell;
import io.blocklane.system.TestServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/**
 * The RDMA transports over the in-memory fabric, with no device and no kernel stack, for {@link TargetThreads} to
 * measure. The fabric moves only the first bytes of each transfer, because a card would do the copying.
 */
@State(Scope.Thread)
@Fork(1)
@Warmup(iterations = 4, time = 2)
@Measurement(iterations = 5, time = 2)
public class PathBench {
    private static final int DEPTH = 32;
    private static final int VOLUME_BYTES = 256 << 20;

    @Param({"srp", "iser", "nvme-rdma"})
    public String transport;

    @Param("4096")
    public int size;

    private final SplittableRandom random = new SplittableRandom(1);
    private final List<IoBuffer> buffers = new ArrayList<>();
    private Path folder;
    private TestServer server;
    private Mount mount;
    private IoQueue<IoBuffer> queue;

    @Setup
    public void start() throws IOException {
        folder = Files.createTempDirectory("blocklane");
        // A poller that spins would count the client's time as its own.
        server = new TestServer(folder, new MemoryFabric(), config -> config.with(Config.SPIN_MICROS, "0"));
        Map<String, String> uris =
                server.cli.serve("disk", "--write-back --size " + VOLUME_BYTES).uris();
        Client.fill(uris.get("iscsi"));
        mount = server.mount(uris.get(transport), MountOptions.defaults());
        queue = mount.openQueue();

        for (int i = 0; i < DEPTH; i++) {
            buffers.add(mount.allocate(size));
            buffers.get(i).bytes().put(0, Noise.bytes(i, size));
        }
        // The queue logs in with its first request.
        write();
        MemoryFabric.copyAtMost(64);
    }

    @Benchmark
    @OperationsPerInvocation(DEPTH)
    public void read() throws IOException {
        buffers.forEach(buffer -> queue.read(anyOffset(), buffer, buffer));
        reap();
    }

    @Benchmark
    @OperationsPerInvocation(DEPTH)
    public void write() throws IOException {
        buffers.forEach(buffer -> queue.write(anyOffset(), buffer, buffer));
        reap();
    }

    private long anyOffset() {
        return (long) random.nextInt(VOLUME_BYTES / size) * size;
    }

    /** It polls, since waking a host is a card's work and would be charged to the target here. */
    private void reap() throws IOException {
        for (int left = DEPTH; left > 0; ) {
            for (IoQueue.Completion<IoBuffer> done : queue.reap(0)) {
                done.orThrow();
                left--;
            }
        }
    }

    /** Before the last iteration's profile is taken, the server has already been stopped. */
    @TearDown(Level.Iteration)
    public void readClocks() {
        TargetThreads.endIteration();
    }

    @TearDown
    public void stop() throws IOException {
        queue.close();
        mount.close();
        server.close();
        Shell.run("rm -r \"$1\"", folder);
    }
}
