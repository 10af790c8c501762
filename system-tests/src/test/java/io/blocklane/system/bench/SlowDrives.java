package io.blocklane.system.bench;

import io.blocklane.system.Shell;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * Loop devices with ext4, and a control group whose processes can read and write each only at a fixed rate. The devices
 * lie in memory, so that they share no disk. It takes root.
 */
final class SlowDrives implements AutoCloseable {
    private static final Path ROOT = Path.of("/sys/fs/cgroup");

    private final Path group;
    private final List<Path> mounted = new ArrayList<>();

    /** @param folder on tmpfs */
    SlowDrives(Path folder, int count, long bytesPerSecond) throws IOException {
        Path version1 = ROOT.resolve("blkio");
        group = Files.createDirectory((Files.exists(version1) ? version1 : ROOT)
                .resolve("blocklane-" + ProcessHandle.current().pid()));
        for (int i = 0; i < count; i++) {
            Path drive = Files.createDirectory(folder.resolve("drive" + i));
            Shell.run(
                    "truncate -s 4G \"$1.img\"; mkfs.ext4 -q -E lazy_itable_init=0,lazy_journal_init=0 \"$1.img\"; mount -o loop \"$1.img\" \"$1\"",
                    drive);
            mounted.add(drive);
            String device = Shell.run("mountpoint --fs-devno \"$1\"", drive);
            if (Files.exists(version1)) {
                Files.writeString(group.resolve("blkio.throttle.read_bps_device"), device + " " + bytesPerSecond);
                Files.writeString(group.resolve("blkio.throttle.write_bps_device"), device + " " + bytesPerSecond);
            } else {
                Files.writeString(
                        group.resolve("io.max"), device + " rbps=" + bytesPerSecond + " wbps=" + bytesPerSecond);
            }
        }
    }

    Path directory(int drive) {
        return mounted.get(drive).resolve("blocklane");
    }

    /** A command that runs the rest of its arguments in the group. */
    List<String> launcher() {
        return List.of("sh", "-ec", "echo $$ >\"$0\"/cgroup.procs; exec \"$@\"", group.toString());
    }

    @Override
    public void close() throws IOException {
        mounted.forEach(drive -> Shell.run("umount \"$1\"", drive));
        Files.delete(group);
    }
}
