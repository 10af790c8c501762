package io.blocklane.system.cluster;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.system.Noise;
import io.blocklane.system.Shell;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.security.GeneralSecurityException;
import java.util.List;
import java.util.stream.Stream;

/**
 * The classes that a node loads, in the JVM's shared archive. It halves the work of a start, which is most of what the
 * tests of faults wait for. A JVM ignores the archive if it is started from another build.
 */
final class ClassArchive {
    private static final Path BUILD = Shell.PROJECT.resolve("cli/target");
    private static final Path FILE = BUILD.resolve("node.jsa");
    /** Nodes that keep restarting would spend a small machine on their optimising compilers. */
    private static final String QUICK = "BLOCKLANE_JAVA_OPTS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xlog:cds*=off ";

    private ClassArchive() {}

    /** What to put before a node's command. */
    static synchronized String[] launcher() throws IOException, GeneralSecurityException {
        try (Stream<Path> libraries = Files.list(BUILD.resolve("lib"))) {
            if (Stream.concat(Stream.of(BUILD.resolve("blocklane.jar")), libraries)
                    .anyMatch(jar -> jar.toFile().lastModified() > FILE.toFile().lastModified())) {
                record();
            }
        }
        return new String[] {"env", QUICK + "-XX:SharedArchiveFile=" + FILE};
    }

    private static void record() throws IOException, GeneralSecurityException {
        Path folder = Files.createTempDirectory(BUILD, "archive");
        Path draft = folder.resolve("node.jsa");
        try (ProcessCluster cluster = new ProcessCluster(ProcessCluster.nextSubnet(), folder, "store.reserve: 8M")) {
            for (String node : ProcessCluster.NODES) {
                cluster.install(node, Shell.PROJECT);
                cluster.addLauncher(
                        node, "env", QUICK + (node.equals("n1") ? "-XX:ArchiveClassesAtExit=" + draft : ""));
            }
            cluster.start(ProcessCluster.NODES);
            try (Mount mount = Mount.open(cluster.serve("disk", 1 << 20), MountOptions.defaults())) {
                Noise.write(mount, 0, Noise.bytes(1, 4096));
            }
            cluster.stop(List.of("n1"));
        }
        // Tests in another process may be recording one too.
        Files.move(draft, FILE, StandardCopyOption.ATOMIC_MOVE);
        Shell.run("rm -r \"$1\"", folder);
    }
}
