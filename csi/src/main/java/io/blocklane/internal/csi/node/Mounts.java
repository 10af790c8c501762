package io.blocklane.internal.csi.node;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.blocklane.internal.csi.common.Usages;
import io.blocklane.internal.csi.wire.Wire;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Scanner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Mounts, grows and measures file systems. */
record Mounts(Programs programs) {
    /** A line of /proc/self/mountinfo. */
    private static final Pattern LINE = Pattern.compile(
            "\\d+ \\d+ (?<device>\\S+) (?<root>\\S+) (?<path>\\S+) (?<options>\\S+) .*?- (?<type>\\S+) .*");

    private static final Pattern ESCAPE = Pattern.compile("\\\\([0-7]{3})");
    private static final int OCTAL = 8;
    private static final Integer[] FSCK_HAS_REPAIRED = {1, 2, 3};

    /** @param root for a bind mount of a device node, the node's path within /dev */
    record Mount(String device, String root, Path path, boolean readOnly, String type) {
        boolean isFileSystemOn(Disk disk) {
            return device.equals(disk.number());
        }

        boolean shows(Disk disk) {
            return isFileSystemOn(disk) || (type.endsWith("tmpfs") && root.equals("/" + disk.name()));
        }
    }

    /** The uppermost mount at the path. The path itself is not touched, because its file system may be dead. */
    Optional<Mount> at(Path path) throws IOException {
        Path parent = path.getParent();
        if (parent == null || !Files.exists(parent)) {
            return Optional.empty();
        }
        Path real = parent.toRealPath().resolve(path.getFileName());
        return new String(Files.readAllBytes(Path.of("/proc/self/mountinfo")), UTF_8)
                .lines()
                .map(LINE::matcher)
                .filter(Matcher::matches)
                .filter(line -> unescape(line.group("path")).equals(real.toString()))
                .map(line -> new Mount(
                        line.group("device"),
                        line.group("root"),
                        real,
                        line.group("options").startsWith("ro"),
                        line.group("type")))
                .reduce((lower, upper) -> upper);
    }

    private static String unescape(String text) {
        return ESCAPE.matcher(text)
                .replaceAll(escape ->
                        Matcher.quoteReplacement(Character.toString(Integer.parseInt(escape.group(1), OCTAL))));
    }

    /** @param readOnlyDisk whether the server refuses writes, so that not even a journal can be replayed */
    void mount(Disk disk, String type, List<String> asked, boolean readOnlyDisk, Path path) throws IOException {
        if (type.equals(Usages.EXT4) && !readOnlyDisk) {
            programs.run("e2fsck", "-p", disk.node().toString()).require(FSCK_HAS_REPAIRED);
        }
        List<String> options = new ArrayList<>(List.of("defaults"));
        options.addAll(asked);
        if (type.equals(Usages.XFS)) {
            // A clone has the UUID of its origin, which may be mounted on the same node.
            options.add("nouuid");
        }
        if (readOnlyDisk) {
            options.add("ro,norecovery");
        }
        Files.createDirectories(path);
        programs.run(
                        "mount",
                        "-t",
                        type,
                        "-o",
                        String.join(",", options),
                        disk.node().toString(),
                        path.toString())
                .require();
    }

    void bind(Path source, Path target) throws IOException {
        programs.run("mount", "--bind", source.toString(), target.toString()).require();
    }

    void makeReadOnly(Path target) throws IOException {
        programs.run("mount", "-o", "remount,bind,ro", target.toString()).require();
    }

    void unmount(Path path) throws IOException {
        while (at(path).isPresent()) {
            programs.run(
                            "umount",
                            "--no-canonicalize",
                            at(path).orElseThrow().path().toString())
                    .require();
        }
    }

    /** Does nothing if the file system fills its disk already. */
    void grow(Mount mount, Disk disk) throws IOException {
        if (!mount.readOnly()) {
            (mount.type().equals(Usages.XFS)
                            ? programs.run("xfs_growfs", "-d", mount.path().toString())
                            : programs.run("resize2fs", disk.node().toString()))
                    .require();
        }
    }

    List<Wire.Statistics.Amount> measure(Path path) throws IOException {
        try (Scanner figures = new Scanner(programs.run("stat", "-f", "-c", "%S %b %f %a %c %d", path.toString())
                .require())) {
            long unit = figures.nextLong();
            long blocks = figures.nextLong();
            long freeBlocks = figures.nextLong();
            long availableBlocks = figures.nextLong();
            long inodes = figures.nextLong();
            long freeInodes = figures.nextLong();
            return List.of(
                    amount(
                            Wire.Statistics.Unit.BYTES,
                            unit * blocks,
                            unit * (blocks - freeBlocks),
                            unit * availableBlocks),
                    amount(Wire.Statistics.Unit.INODES, inodes, inodes - freeInodes, freeInodes));
        }
    }

    static Wire.Statistics.Amount amount(Wire.Statistics.Unit unit, long total, long used, long available) {
        return Wire.Statistics.Amount.newBuilder()
                .setUnit(unit)
                .setTotal(total)
                .setUsed(used)
                .setAvailable(available)
                .build();
    }
}
