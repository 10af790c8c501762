package io.blocklane.system.bench;

import static org.awaitility.Awaitility.await;

import io.blocklane.internal.api.BackupApi;
import io.blocklane.system.ServerProcess;
import io.blocklane.system.Shell;
import io.blocklane.system.protection.S3Relay;
import io.blocklane.system.protection.S3Server;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;

/** What a backup to S3 sends, how its time and memory grow with the volume, and what it costs the hosts. */
public final class BackupBench {
    private static final long MIB = 1 << 20;
    private static final int BLOCK = 4096;
    private static final int SMALL_MIB = 400;
    private static final int LARGE_MIB = 10 * SMALL_MIB;
    private static final int LOAD_SECONDS = 8;

    private final Path folder;
    private final S3Server s3;
    private final S3Relay relay;

    private BackupBench(Path folder, S3Server s3, S3Relay relay) {
        this.folder = folder;
        this.s3 = s3;
        this.relay = relay;
    }

    public static void main(String[] arguments) throws IOException {
        Path folder = Path.of(arguments[0]);
        try (S3Server s3 = new S3Server(folder.resolve("s3"));
                S3Relay relay = new S3Relay(s3)) {
            BackupBench bench = new BackupBench(folder, s3, relay);
            bench.measureSize(SMALL_MIB);
            bench.measureSize(LARGE_MIB);
            bench.measureHosts();
        }
        System.exit(0);
    }

    private ServerProcess start(String name, String endpoint, String javaOptions) throws IOException {
        return ServerProcess.withSmallCache(
                folder.resolve(name),
                Stream.concat(
                                Stream.of("env", "BLOCKLANE_JAVA_OPTS=" + javaOptions),
                                S3Server.variablesFor(endpoint).stream())
                        .toArray(String[]::new));
    }

    private static String urlOf(String prefix) {
        return "s3://" + S3Server.BUCKET + "/" + prefix;
    }

    /**
     * The heap is the same small one for both sizes, so a need for heap that grew with the volume would end the server.
     * All of it is resident from the start, so the peak shows the memory outside the heap.
     */
    private void measureSize(int mib) throws IOException {
        try (ServerProcess server = start("size" + mib, relay.endpoint(), "-Xms192m -Xmx192m -XX:+AlwaysPreTouch")) {
            String uri = server.serve("disk", "--size " + mib + "M --write-back");
            Client.fill(uri);
            String command = "backup create disk " + urlOf("size" + mib) + " --rate 1T";
            // This resets the peak of the resident memory, so that it is the backups' own.
            Files.writeString(Path.of("/proc/" + server.pid() + "/clear_refs"), "5");
            System.out.printf("%4d MiB volume: memory before the backups %s MiB%n", mib, peakMib(server));
            // The compiler's memory grows with the work that has been done, so both sizes send the same amount.
            for (int sent = mib; sent < LARGE_MIB; sent += mib) {
                server.cli.run(command + " --full");
            }
            report(server, mib, "all of it", command + " --full");
            for (long changed : List.of(SMALL_MIB * MIB / 100, SMALL_MIB * MIB / 100, mib * MIB / 100)) {
                Client.bench(
                        uri,
                        "--rw=randwrite --bs=4k --iodepth=16 --randrepeat=0 --end_fsync=1 --io_size="
                                + changed / BLOCK * BLOCK);
                report(server, mib, changed / MIB + " MiB", command);
            }
        }
    }

    private void report(ServerProcess server, int mib, String changed, String command) {
        relay.uploadedBytes.set(0);
        long start = System.nanoTime();
        server.cli.run(command);
        System.out.printf(
                "%4d MiB volume, %9s changed: %7.3f%% sent, in %6.2f s; peak memory %s MiB%n",
                mib,
                changed,
                100.0 * relay.uploadedBytes.get() / (mib * MIB),
                (System.nanoTime() - start) / 1e9,
                peakMib(server));
    }

    private static String peakMib(ServerProcess server) {
        return Shell.run("awk '/^VmHWM/ {print int($2 / 1024)}' /proc/$1/status", server.pid());
    }

    /** A default volume, with and without a full backup of it at the default rate, in turns. */
    private void measureHosts() throws IOException {
        try (ServerProcess server = start("hosts", s3.endpoint(), "")) {
            String uri = server.serve("disk", "--size 2G");
            Client.fill(uri);
            // The first backup warms the compiler up.
            server.cli.run("backup create disk " + urlOf("warm") + " --rate 1T");
            for (String direction : List.of("read", "write")) {
                DoubleStream.Builder ratios = DoubleStream.builder();
                iops(uri, direction);
                for (int round = 0; round < Integer.parseInt(System.getenv().getOrDefault("ROUNDS", "5")); round++) {
                    double alone = iops(uri, direction);
                    String job = server.cli
                            .json("backup create disk --no-wait " + urlOf(direction + round), BackupApi.JobView.class)
                            .id();
                    ratios.add(iops(uri, direction) / alone);
                    server.cli.run("backup cancel " + job);
                    await().until(() -> !server.cli.run("backup jobs").contains("running"));
                }
                Spread spread = Spread.of(ratios.build());
                System.out.printf(
                        "4 KiB random %ss at depth 32 keep %s of their IOPS (%s)%n",
                        direction, spread.median("%.2f"), spread.range("%.2f"));
            }
        }
    }

    private static double iops(String uri, String direction) {
        return Client.bench(
                        uri,
                        "--rw=rand" + direction
                                + " --bs=4k --iodepth=32 --randrepeat=0 --norandommap --time_based --runtime="
                                + LOAD_SECONDS)
                .at("/" + direction + "/iops")
                .asDouble();
    }
}
