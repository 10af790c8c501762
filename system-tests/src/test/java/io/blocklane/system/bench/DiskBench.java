package io.blocklane.system.bench;

import com.fasterxml.jackson.databind.JsonNode;
import io.blocklane.system.Background;
import io.blocklane.system.ServerProcess;
import io.blocklane.system.Tgt;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/** On a disk, beside tgt, with volumes that are larger than the targets' memory and have been overwritten at random. */
public final class DiskBench {
    private static final String MEMORY = "1G";
    private static final int GIB = 4;
    private static final String SIZE = GIB + "G";
    private static final int SECONDS = 4;
    private static final Job READ = new Job("randread", 4, 32);
    private static final Job WRITE = new Job("randwrite", 4, 32);
    private static final Job SINGLE_WRITE = new Job("randwrite", 4, 1);

    private final Path folder;
    private final MemoryLimit peerMemory;
    private final Target writeBack;
    private final Target durable;

    private DiskBench(Path folder, ServerProcess server, MemoryLimit peerMemory) {
        this.folder = folder;
        this.peerMemory = peerMemory;
        writeBack = Target.ofProcess("Blocklane", server.serve("fast", "--write-back --size " + SIZE), server.pid());
        durable = Target.ofProcess("Blocklane", server.serve("safe", "--size " + SIZE), server.pid());
    }

    /** The arguments are a folder on the disk, and the minutes of the long run. */
    public static void main(String[] arguments) throws IOException {
        Path folder = Path.of(arguments[0]);
        try (MemoryLimit own = MemoryLimit.of("blocklane", MEMORY);
                MemoryLimit peer = MemoryLimit.of("tgt", MEMORY);
                ServerProcess server = ServerProcess.overTcp(
                        folder.resolve("blocklane"), own.launcher("env", "BLOCKLANE_JAVA_OPTS=-Xmx256m"))) {
            DiskBench bench = new DiskBench(folder, server, peer);
            age(bench.writeBack.address());
            age(bench.durable.address());
            bench.compare();
            bench.hitsBesideMisses();
            bench.endure(Integer.parseInt(arguments[1]));
        }
    }

    private static void age(String uri) {
        System.err.println("Filling " + uri + ", and overwriting it twice...");
        Client.fill(uri);
        for (int pass = 1; pass <= 2; pass++) {
            Client.bench(uri, "--rw=randwrite --bs=4k --iodepth=128 --end_fsync=1 --randseed=" + pass);
        }
    }

    private void compare() throws IOException {
        // tgt overwrites in place, so its file does not age.
        try (Tgt tgt = Tgt.tuned(folder, SIZE, 1, false, peerMemory.launcher())) {
            Client.fill(tgt.uri);
        }
        compare("Write-back", writeBack, false, List.of(READ, WRITE));
        compare("Durable, beside O_SYNC", durable, true, List.of(SINGLE_WRITE, WRITE));
    }

    /** Which number of threads is best for tgt depends on the job, so there are two of it, on one file. */
    private void compare(String title, Target own, boolean sync, List<Job> jobs) throws IOException {
        System.out.println("\n" + title + ": " + SIZE + " of data in " + MEMORY + " of memory");
        try (Tgt few = tgt(1, sync);
                Tgt many = tgt(READ.depth(), sync)) {
            List<Target> targets = List.of(
                    own,
                    Target.ofProcess("tgt -t 1", few.uri, few.pid()),
                    Target.ofProcess("tgt -t " + READ.depth(), many.uri, many.pid()));
            new Comparison(Comparison.overTcp(jobs), targets).warmUp(SECONDS).run(SECONDS);
        }
    }

    private Tgt tgt(int threads, boolean sync) throws IOException {
        Path home = Files.createTempDirectory(folder, "tgt");
        Files.createSymbolicLink(home.resolve("disk"), folder.resolve("disk"));
        return Tgt.tuned(home, SIZE, threads, sync, peerMemory.launcher());
    }

    /** The other load has the same rate in both cases, and one at which the clients leave the server a core. */
    private void hitsBesideMisses() {
        String cached = " --size=1m";
        String timed = " --rw=randread --bs=4k --randrepeat=0 --time_based --runtime=10";
        Client.bench(writeBack.address(), "--rw=read --bs=4k" + cached);
        System.out.println("\nCached reads at depth 1, in microseconds");
        for (String others : List.of("hit", "miss")) {
            CompletableFuture<Void> beside = Background.start(() -> Client.bench(
                    writeBack.address(),
                    "--iodepth=32 --rate_iops=1000" + timed + (others.equals("hit") ? cached : "")));
            JsonNode hits = Client.bench(writeBack.address(), "--iodepth=1 --rate_iops=1000" + timed + cached);
            beside.join();
            System.out.printf(
                    "beside 1000 a second that %-4s: median %.0f, p99 %.0f%n",
                    others,
                    hits.at("/read/clat_ns/percentile/50.000000").asDouble() / 1e3,
                    Client.Run.of(hits, READ, 0).p99());
        }
    }

    private void endure(int minutes) {
        System.out.printf(
                "%nAll at once, each at depth 32: IOPS, and p99.9 in ms%n%6s %18s %18s %18s%n",
                "minute", "reads", "write-back writes", "durable writes");
        for (int minute = 1; minute <= minutes; minute++) {
            List<CompletableFuture<String>> loads =
                    List.of(forAMinute(writeBack, READ), forAMinute(writeBack, WRITE), forAMinute(durable, WRITE));
            System.out.printf(
                    "%6d%s%n",
                    minute, loads.stream().map(CompletableFuture::join).collect(Collectors.joining()));
        }
    }

    private static CompletableFuture<String> forAMinute(Target target, Job job) {
        return CompletableFuture.supplyAsync(
                () -> {
                    Client.Run run = Client.OWN.run(target.address(), job, 60, 0);
                    return " %10.0f %7.1f".formatted(run.iops(), run.p999() / 1e3);
                },
                task -> new Thread(task).start());
    }
}
