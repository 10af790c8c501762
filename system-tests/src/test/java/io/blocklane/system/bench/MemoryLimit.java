package io.blocklane.system.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Stream;

/** A control group that limits its processes' memory, the page cache included. It takes root. */
record MemoryLimit(Path group) implements AutoCloseable {
    private static final Path ROOT = Path.of("/sys/fs/cgroup");
    private static final String VERSION_1 = ":memory:/";

    static MemoryLimit of(String name, String size) throws IOException {
        Optional<Path> own = Files.readAllLines(Path.of("/proc/self/cgroup")).stream()
                .filter(line -> line.contains(VERSION_1))
                .map(line -> ROOT.resolve("memory").resolve(line.split(VERSION_1, 2)[1]))
                .findAny();
        // In version 2, a group with processes can have no limited children.
        Path group = Files.createDirectory(
                own.orElse(ROOT).resolve(name + "-" + ProcessHandle.current().pid()));
        Files.writeString(group.resolve(own.isPresent() ? "memory.limit_in_bytes" : "memory.max"), size);
        return new MemoryLimit(group);
    }

    /** A command that runs the rest of its arguments in the group. */
    String[] launcher(String... rest) {
        return Stream.concat(
                        Stream.of("sh", "-ec", "echo $$ >\"$0\"/cgroup.procs; exec \"$@\"", group.toString()),
                        Stream.of(rest))
                .toArray(String[]::new);
    }

    @Override
    public void close() throws IOException {
        Files.delete(group);
    }
}
