package io.blocklane.system.bench;

import io.blocklane.client.Mount;
import io.blocklane.system.Noise;
import io.blocklane.system.ServerProcess;
import io.blocklane.system.Shell;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.IntStream;

/** What a server with 100 volumes takes: to start, with 256 busy connections, and with idle ones. */
public final class Footprint {
    private static final int VOLUMES = 100;
    private static final int VOLUME_BYTES = 16 << 20;
    private static final int CONNECTIONS = 256;
    private static final int DEPTH = 8;
    private static final List<Integer> SIZES = List.of(4096, 4096, 4096, 128 << 10);
    private static final int STARTS = 5;
    private static final int SECONDS = 30;

    private final AtomicLongArray served = new AtomicLongArray(CONNECTIONS);
    private final AtomicLong longestNanos = new AtomicLong();

    private Footprint() {}

    public static void main(String[] arguments) throws IOException, InterruptedException {
        try (ServerProcess server =
                ServerProcess.withSmallCache(Path.of(arguments[0]), "env", "BLOCKLANE_JAVA_OPTS=-Xmx256m")) {
            for (int volume = 0; volume < VOLUMES; volume++) {
                Client.fill(server.serve("v" + volume, "--size " + VOLUME_BYTES));
            }
            restart(server);
            List<String> uris = IntStream.range(0, VOLUMES)
                    .mapToObj(volume -> server.cli.export("v" + volume).uris().get("iscsi"))
                    .toList();
            List<Mount> mounts = new ArrayList<>();
            for (int i = 0; i < CONNECTIONS; i++) {
                mounts.add(Mount.open(uris.get(i % VOLUMES)));
            }
            new Footprint().load(mounts);
            System.out.println("Peak memory, with -Xmx256m: "
                    + Shell.run("awk '/VmHWM/ {print int($2 / 1024)}' /proc/$1/status", server.pid()) + " MiB");
            // Until the last checkpoint and the last compilation are over.
            TimeUnit.SECONDS.sleep(SECONDS + 10);
            idle(server, CONNECTIONS);
            for (Mount mount : mounts.subList(1, CONNECTIONS)) {
                mount.close();
            }
            TimeUnit.SECONDS.sleep(5);
            idle(server, 1);
            mounts.get(0).close();
        }
    }

    private static void restart(ServerProcess server) throws IOException {
        double[] seconds = new double[STARTS];
        for (int i = 0; i < STARTS; i++) {
            // So that there is a journal to replay.
            Client.bench(
                    server.cli.export("v0").uris().get("iscsi"),
                    "--rw=randwrite --bs=4k --iodepth=32 --time_based --runtime=3");
            server.kill();
            long start = System.nanoTime();
            server.start();
            seconds[i] = (System.nanoTime() - start) / 1e9;
        }
        Spread starts = Spread.of(Arrays.stream(seconds));
        System.out.printf("Ready after a kill: %s s (%s)%n", starts.median("%.2f"), starts.range("%.2f"));
    }

    private void load(List<Mount> mounts) {
        long end = System.nanoTime() + TimeUnit.SECONDS.toNanos(SECONDS);
        List<CompletableFuture<Boolean>> chains = new ArrayList<>();
        for (int i = 0; i < CONNECTIONS * DEPTH; i++) {
            Chain chain = new Chain(mounts.get(i % CONNECTIONS), i, end);
            chains.add(chain.done);
            chain.next();
        }
        chains.forEach(CompletableFuture::join);
        Spread rates = Spread.of(IntStream.range(0, CONNECTIONS).mapToDouble(i -> (double) served.get(i) / SECONDS));
        System.out.printf(
                "%d connections at depth %d: %s IOPS each (%s); the slowest request took %d ms%n",
                CONNECTIONS,
                DEPTH,
                rates.median("%.0f"),
                rates.range("%.0f"),
                TimeUnit.NANOSECONDS.toMillis(longestNanos.get()));
    }

    /** One request after another: a quarter are large, and a quarter are durable writes. */
    private final class Chain {
        final CompletableFuture<Boolean> done = new CompletableFuture<>();
        private final Mount mount;
        private final int connection;
        private final long end;
        private final Random random;
        private final ByteBuffer data = ByteBuffer.wrap(Noise.bytes(1, Collections.max(SIZES)));

        Chain(Mount mount, int number, long end) {
            this.mount = mount;
            this.end = end;
            connection = number % CONNECTIONS;
            random = new Random(number);
        }

        void next() {
            int size = SIZES.get(random.nextInt(SIZES.size()));
            long offset = (long) random.nextInt(VOLUME_BYTES / size) * size;
            long start = System.nanoTime();
            data.clear().limit(size);
            var unused = (random.nextInt(4) == 0 ? mount.writeAsync(offset, data) : mount.readAsync(offset, data))
                    .whenComplete((nothing, failure) -> {
                        longestNanos.accumulateAndGet(System.nanoTime() - start, Math::max);
                        served.incrementAndGet(connection);
                        if (failure != null) {
                            done.completeExceptionally(failure);
                        } else if (System.nanoTime() - end > 0) {
                            done.complete(true);
                        } else {
                            next();
                        }
                    });
        }
    }

    private static void idle(ServerProcess server, int connections) throws InterruptedException {
        ProcessHandle process = ProcessHandle.of(server.pid()).orElseThrow();
        double before = Target.cpuSecondsOf(process);
        TimeUnit.SECONDS.sleep(SECONDS);
        System.out.printf(
                "Idle, with %d attached: %.2f%% of a core%n",
                connections, 100 * (Target.cpuSecondsOf(process) - before) / SECONDS);
    }
}
