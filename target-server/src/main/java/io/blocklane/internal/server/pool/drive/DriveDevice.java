package io.blocklane.internal.server.pool.drive;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * What a drive's directory lies on.
 *
 * @param fileSystem the file system's device number
 * @param disk the name of the whole disk, so that two partitions of one disk are the same device here
 */
public record DriveDevice(long fileSystem, String disk) {
    // Linux's dev_t has the lowest byte of the minor number first, then the major number, then the rest of the minor.
    private static final int MAJOR_SHIFT = 8;
    private static final long MAJOR_MASK = 0xfff;
    private static final long LOW_MINOR_MASK = 0xff;
    private static final int HIGH_MINOR_SHIFT = 12;
    private static final long HIGH_MINOR_MASK = 0xffffff00L;

    public static DriveDevice of(Path directory) throws IOException {
        long device = (long) Files.getAttribute(directory, "unix:dev");
        String number = (device >>> MAJOR_SHIFT & MAJOR_MASK) + ":"
                + ((device & LOW_MINOR_MASK) | (device >>> HIGH_MINOR_SHIFT & HIGH_MINOR_MASK));
        Path link = Path.of("/sys/dev/block", number);
        if (!Files.exists(link)) {
            return new DriveDevice(device, number);
        }
        Path block = link.toRealPath();
        Path disk = Files.exists(block.resolve("partition")) ? requireNonNull(block.getParent()) : block;
        return new DriveDevice(device, String.valueOf(disk.getFileName()));
    }

    /** The warning for a drive that shares this device with the named ones. */
    public List<String> warningOfSharing(List<String> otherDrives) {
        return otherDrives.isEmpty()
                ? List.of()
                : List.of("it is on the same device (" + disk + ") as " + String.join(", ", otherDrives)
                        + ", so one failure takes out both");
    }
}
