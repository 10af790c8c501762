package io.blocklane.system.bench;

import io.blocklane.system.ServerProcess;
import io.blocklane.system.Shell;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/**
 * A default volume over TCP, beside fio on a file of the same disk. The volume has been overwritten at random, so its
 * blocks and its free space are scattered, and it is far larger than the block cache.
 */
public final class DriveBench {
    private static final String SIZE = "4G";
    private static final int SECONDS = 3;
    private static final List<Job> JOBS = List.of(
            new Job("randwrite", 4, 1),
            new Job("randwrite", 4, 32),
            new Job("write", 1024, 8),
            new Job("randread", 4, 32));

    private DriveBench() {}

    /** The argument is a folder on the disk. */
    public static void main(String[] arguments) throws IOException {
        Path folder = Path.of(arguments[0]);
        try (MemoryLimit memory = MemoryLimit.of("blocklane", "1G");
                ServerProcess server = ServerProcess.overTcp(folder.resolve("blocklane"), memory.launcher())) {
            Target own = Target.ofProcess("Blocklane", server.serve("disk", "--size " + SIZE), server.pid());
            Target file = Target.elsewhere("fio", folder.resolve("file").toString());
            System.err.println("Filling both, and overwriting the volume at random...");
            Shell.run(
                    "fio --name=fill --filename=\"$1\" --size=$2 --rw=write --bs=1m --direct=1", file.address(), SIZE);
            Client.fill(own.address());
            Client.bench(own.address(), "--rw=randwrite --bs=4k --iodepth=128");
            new Comparison(
                            JOBS.stream()
                                    .map(job -> new Comparison.Row(job, Client.OWN_OR_SYNCED_FIO))
                                    .toList(),
                            List.of(own, file))
                    .warmUp(SECONDS)
                    .run(SECONDS);
        }
    }
}
