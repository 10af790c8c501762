package io.blocklane.internal.csi.node;

import io.blocklane.internal.csi.common.Usages;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** A block device, by the kernel's name for it. */
record Disk(String name) {
    private static final int SECTOR = 512;

    static Disk at(Path sysfsFolder) {
        return new Disk(String.valueOf(sysfsFolder.getFileName()));
    }

    Path node() {
        return Path.of("/dev", name);
    }

    Path attribute(String attribute) {
        return Sysfs.DISKS.resolve(name).resolve(attribute);
    }

    /** The device number, as MAJOR:MINOR. */
    String number() {
        return Sysfs.read(attribute("dev"));
    }

    long size() {
        return Long.parseLong("0" + Sysfs.read(attribute("size"))) * SECTOR;
    }

    /** This also sees a mount in another namespace, and one whose last writes are still going out. */
    boolean hasLiveFileSystem() {
        return Stream.of(Usages.EXT4, Usages.XFS).anyMatch(type -> Files.exists(Path.of("/sys/fs", type, name)));
    }

    void flush() throws IOException {
        try (FileChannel device = FileChannel.open(node())) {
            device.force(true);
        }
    }
}
