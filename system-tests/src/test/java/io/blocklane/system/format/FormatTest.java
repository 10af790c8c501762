package io.blocklane.system.format;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.client.Mount;
import io.blocklane.internal.server.Server;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.server.config.ConfigFile;
import io.blocklane.internal.verbs.MemoryFabric;
import io.blocklane.system.Background;
import io.blocklane.system.Cli;
import io.blocklane.system.Noise;
import io.blocklane.system.Shell;
import io.blocklane.system.TestServer;
import io.blocklane.system.disk.FaultyDisk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a release has stored has to open in every later one. A sample is never written again. */
class FormatTest {
    @TempDir
    Path folder;

    private void unpack(int format) throws IOException {
        try (ZipInputStream zip =
                new ZipInputStream(FormatTest.class.getResourceAsStream("format-" + format + ".zip"))) {
            for (ZipEntry entry = zip.getNextEntry(); entry != null; entry = zip.getNextEntry()) {
                if (entry.isDirectory()) {
                    Files.createDirectories(folder.resolve(entry.getName()));
                } else {
                    Files.copy(zip, folder.resolve(entry.getName()));
                }
            }
        }
    }

    @Test
    void aServerOfFormat1Opens() throws IOException {
        unpack(1);
        try (TestServer server = new TestServer(folder.resolve("single"))) {
            assertIsWhole(server.cli);
            assertThat(server.cli.volume("spare").writeBack()).isTrue();
        }
        new Cli(folder.resolve("single")).run("check");
    }

    @Test
    void aClusterOfFormat1Opens(@TempDir Path configuration) throws IOException {
        unpack(1);
        Sample.writeClusterConfiguration(configuration);
        List<Server> nodes = new ArrayList<>();
        try {
            for (String node : Sample.NODES) {
                nodes.add(new Server(
                        ConfigFile.read(configuration.resolve(node + "/blocklane.yaml"))
                                .with(
                                        Config.DATA_DIR,
                                        folder.resolve(node + "/data").toString())
                                .with(Config.RESERVE, "8M"),
                        MemoryFabric::new));
            }
            Cli cli = new Cli(folder.resolve("n2/data"));
            cli.run("cluster status --wait");
            assertIsWhole(cli);
        } finally {
            Background.joinAll(nodes.stream().map(node -> Background.start(node::close)));
        }
    }

    @Test
    void backupsOfFormat1Restore() throws IOException {
        unpack(1);
        try (TestServer server = new TestServer(folder.resolve("rebuilt"))) {
            server.cli.run("backup restore data " + folder.resolve("full.backup") + " "
                    + folder.resolve("incremental.backup"));
            server.cli.run("catalog restore " + folder.resolve("catalog.backup"));
            try (Mount mount = Sample.mount(server.cli, "data")) {
                assertThat(Noise.read(mount, 0, Sample.SIZE)).isEqualTo(Sample.content(2));
            }
        }
    }

    private void assertIsWhole(Cli cli) throws IOException {
        assertThat(cli.volume("spare").size()).isEqualTo(1L << 40);
        assertThat(cli.volume("spare").blockSize()).isEqualTo(4096);
        assertThat(cli.volume("data").limits().iops()).isEqualTo(100_000);
        assertThat(cli.run("token list")).contains("viewer");
        assertThat(cli.run("host show web")).contains("127.0.0.0/8");
        assertThat(image(cli, "data@first")).hasBinaryContent(Sample.content(1));
        assertThat(image(cli, "data@second")).hasBinaryContent(Sample.content(2));
        try (Mount data = Sample.mount(cli, "data");
                Mount clone = Sample.mount(cli, "clone")) {
            assertThat(Noise.read(data, 0, Sample.SIZE)).isEqualTo(Sample.content(3));
            Noise.write(data, 0, Noise.bytes(9, Sample.SIZE));
            assertThat(Noise.read(clone, 0, Sample.SIZE)).isEqualTo(Sample.content(1));
            assertThat(clone.reservations().state().keys()).contains(Sample.KEY);
            assertThat(clone.reservations().state().holder()).isPresent();
        }
    }

    private Path image(Cli cli, String name) {
        Path file = folder.resolve(name + ".img");
        cli.run("image export " + name + " " + file);
        return file;
    }

    @Test
    void aMigrationSurvivesLossOfPowerAtAnySync() throws IOException {
        unpack(1);
        Path original = folder.resolve("single");
        int number = 1;
        for (boolean killed = true; killed; number++) {
            Path root = Files.createDirectory(folder.resolve("cut" + number));
            Path data = root.resolve("single");
            Shell.run("cp -a \"$1\" \"$2\"", original, data);
            FaultyDisk disk = new FaultyDisk(root);
            try (FaultyDisk.Fault kill = disk.killAtSync(FaultyDisk.EVERYTHING, number)) {
                List<String> command = new ArrayList<>(List.of(disk.launcher()));
                command.addAll(List.of("bin/blocklane", "check", "--data-dir=" + data));
                killed = Shell.builder(command)
                                .redirectOutput(folder.resolve("log").toFile())
                                .start()
                                .onExit()
                                .join()
                                .exitValue()
                        != 0;
            }
            disk.cutPower(number);
            try (TestServer server = new TestServer(data);
                    Mount mount = Sample.mount(server.cli, "data")) {
                assertThat(Noise.read(mount, 0, Sample.SIZE))
                        .as("after a cut at sync %d", number)
                        .isEqualTo(Sample.content(3));
            }
            assertThat(number).as(Files.readString(folder.resolve("log"))).isLessThan(100);
        }
        assertThat(number).as("syncs that were cut").isGreaterThan(5);
    }
}
