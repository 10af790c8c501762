package io.blocklane.system.pool;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.api.DriveApi;
import io.blocklane.internal.server.volume.Drives;
import io.blocklane.system.Cli;
import io.blocklane.system.ServerProcess;
import io.blocklane.system.Shell;
import io.blocklane.system.disk.FaultyDisk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Breaks the drives of a real server, one after the other, while a mirror on each pair of neighbouring drives is under
 * verified load. After each fault the drive is replaced, and a scrub has to find all copies equal.
 */
public final class DriveFaults implements AutoCloseable {
    private static final List<String> DRIVES = List.of(Drives.FIRST, "b", "c", "d");
    private static final Duration MAX_PAUSE = Duration.ofSeconds(10);

    enum Fault {
        REMOVED_FILES,
        FULL,
        EIO,
        HUNG,
        ROTTEN
    }

    private final FaultyDisk disk;
    private final ServerProcess server;
    private final Map<String, Path> directories = new HashMap<>();
    private final List<CheckedLoad> loads = new ArrayList<>();

    /** @param settings further keys of the section {@code store} */
    DriveFaults(Path folder, String settings) throws IOException {
        disk = new FaultyDisk(folder.resolve("disks"));
        DRIVES.forEach(drive -> directories.put(drive, disk.root().resolve(drive)));
        // With a small cache, reads reach the drives.
        Path config = Files.writeString(
                folder.resolve("blocklane.yaml"),
                "store: {reserve: 8M, block-cache: 1M, witness-dir: witness, " + settings + "}\n");
        server = new ServerProcess(
                List.of(disk.launcher()),
                directories.get(Drives.FIRST),
                "--iscsi-port=0",
                "--srp-port=0",
                "--nvme-port=0",
                "--config=" + config);
        DRIVES.stream().skip(1).forEach(drive -> server.cli.run("drive add " + drive + " " + directories.get(drive)));
        for (int i = 0; i < DRIVES.size(); i++) {
            loads.add(new CheckedLoad(server.serve(
                    "mirror" + i,
                    "--size 4M --copies 2 --drive " + DRIVES.get(i) + " --drive " + DRIVES.get((i + 1) % DRIVES.size())
                            + (i % 2 == 0 ? "" : " --write-back"))));
            server.cli.run("snapshot create mirror" + i + "@start");
        }
    }

    /** The arguments are a folder, and how many faults to inflict. Each kind meets each drive within 20. */
    public static void main(String[] arguments) throws IOException {
        Duration longest = Duration.ZERO;
        try (DriveFaults faults = new DriveFaults(Path.of(arguments[0]), "")) {
            for (int turn = 0; turn < Integer.parseInt(arguments[1]); turn++) {
                Duration pause = faults.survive(turn);
                System.out.printf("%-14s %-6s longest pause %5d ms%n", faultOf(turn), driveOf(turn), pause.toMillis());
                longest = Collections.max(List.of(longest, pause));
            }
        }
        assertThat(longest).isLessThan(MAX_PAUSE);
        System.out.println("No request failed, and the copies are equal");
    }

    private static Fault faultOf(int turn) {
        return Fault.values()[turn % Fault.values().length];
    }

    private static String driveOf(int turn) {
        return DRIVES.get(turn % DRIVES.size());
    }

    /** Returns the longest that a host has waited. */
    Duration survive(int turn) throws IOException {
        String drive = driveOf(turn);
        Path directory = directories.get(drive);
        // Commands find the server through any of its drives.
        PoolCli admin = new PoolCli(new Cli(directories.get(driveOf(turn + 1))));
        PoolCli.soon().until(() -> admin.cli().attempt("drive list").status() == 0);
        loads.forEach(CheckedLoad::takeLongestPause);
        List<FaultyDisk.Fault> faults = inflict(faultOf(turn), directory);
        try {
            awaitNotice(faultOf(turn), drive, admin);
            loads.forEach(CheckedLoad::awaitProgress);
            directories.put(drive, disk.root().resolve(turn + "." + drive));
            admin.cli().run("drive replace " + drive + " " + drive + " " + directories.get(drive));
            admin.awaitRedundancy();
        } finally {
            faults.forEach(FaultyDisk.Fault::close);
        }
        assertThat(admin.drives()).hasSameSizeAs(DRIVES).allMatch(one -> one.state() == DriveApi.DriveState.ONLINE);
        assertThat(admin.scrub()).isZero();
        loads.forEach(CheckedLoad::awaitProgress);
        return loads.stream()
                .map(CheckedLoad::takeLongestPause)
                .max(Comparator.naturalOrder())
                .orElseThrow();
    }

    private List<FaultyDisk.Fault> inflict(Fault fault, Path directory) {
        String files = directory.getFileName() + "/*";
        return switch (fault) {
            case REMOVED_FILES -> {
                Shell.run("rm -rf \"$1\" || rm -rf \"$1\"", directory);
                yield List.of();
            }
            case FULL -> List.of(disk.fill(directory.getFileName() + "*"));
            case EIO -> List.of(disk.failWrites(files));
            case HUNG -> List.of(disk.hangWrites(files), disk.hangSyncs(files));
            case ROTTEN -> {
                Shell.run("for file in \"$1\"/slots/*; do shred --iterations=1 --exact \"$file\"; done", directory);
                yield List.of();
            }
        };
    }

    private void awaitNotice(Fault fault, String drive, PoolCli admin) {
        if (fault == Fault.ROTTEN) {
            PoolCli.soon().until(() -> admin.drive(drive).errors() > 0);
            assertThat(admin.scrub()).as("the repaired blocks").isPositive();
            assertThat(admin.scrub()).as("the blocks that are damaged still").isZero();
        } else {
            PoolCli.soon()
                    .untilAsserted(() -> assertThat(admin.health())
                            .containsPattern((fault == Fault.FULL ? "drive_(full|down)" : "drive_down") + "[^}]*\\b"
                                    + drive + "\\b")
                            .containsPattern(
                                    fault == Fault.FULL ? "" : "volume_degraded[^}]*mirror" + DRIVES.indexOf(drive)));
        }
    }

    @Override
    public void close() throws IOException {
        try (server) {
            for (CheckedLoad load : loads) {
                load.close();
            }
        }
    }
}
