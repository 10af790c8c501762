package io.blocklane.system.format;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.internal.server.Server;
import io.blocklane.internal.server.cluster.raft.LocalRecords;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.server.config.ConfigFile;
import io.blocklane.internal.server.pool.drive.DriveLabel;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.volume.Records;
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
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;
import org.junit.jupiter.params.provider.ValueSource;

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

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void aServerOpens(int format) throws IOException {
        unpack(format);
        try (TestServer server = new TestServer(folder.resolve("single"))) {
            assertIsWhole(server.cli, format);
            assertThat(server.cli.volume("spare").writeBack()).isTrue();
        }
        new Cli(folder.resolve("single")).run("check");
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void aClusterOpens(int format, @TempDir Path configuration) throws IOException {
        unpack(format);
        Sample.writeClusterConfiguration(configuration);
        List<Server> nodes = new ArrayList<>();
        try {
            for (String node : Sample.NODES) {
                if (format > 1) {
                    forgetCertificates(folder.resolve(node + "/data/groups/0"));
                }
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
            assertIsWhole(cli, format);
        } finally {
            Background.joinAll(nodes.stream().map(node -> Background.start(node::close)));
        }
    }

    /** A sample holds no private keys. So its nodes get new certificates, which name another cluster than they recorded. */
    private static void forgetCertificates(Path catalog) throws IOException {
        try (Store store = Store.open(catalog, Server.storeOptions(Config.DEFAULTS.with(Config.RESERVE, "8M")))) {
            store.commit(List.of(new Records.Remove(LocalRecords.PREFIX + "cluster")));
        }
    }

    @Test
    void aServerWithMirrorsOpens() throws IOException {
        unpack(2);
        List<Path> drives = List.of(folder.resolve("pool/first"), folder.resolve("pool/second"));
        // The drives look for each other where they were when the sample was made.
        for (Path drive : drives) {
            DriveLabel label = DriveLabel.read(drive).orElseThrow();
            new DriveLabel(
                            label.pool(),
                            label.drive(),
                            drives.stream().map(Path::toString).toList(),
                            label.start())
                    .write(drive);
        }

        try (TestServer server = new TestServer(drives.get(0))) {
            assertIsWhole(server.cli, 2);
            assertThat(server.cli.volume("data").copies().drives()).hasSize(2);
            await().atMost(Duration.ofMinutes(1))
                    .until(() -> server.cli.attempt("status").status() == 0);
        }
        new Cli(drives.get(0)).run("check");
    }

    @ParameterizedTest
    @FieldSource("io.blocklane.system.format.Sample#REPOSITORIES")
    void aRepositoryRestores(String name) throws IOException {
        unpack(2);
        String repository = Sample.locate(folder, name);

        try (TestServer server = new TestServer(folder.resolve("rebuilt"))) {
            assertThat(Cli.execute(("backup verify " + repository).split(" ", -1))
                            .status())
                    .isZero();
            server.cli.run("backup restore data " + repository);
            server.cli.run("catalog restore " + repository);

            try (Mount mount = Sample.mount(server.cli, "data")) {
                assertThat(Noise.read(mount, 0, Sample.SIZE)).isEqualTo(Sample.content(2));
            }
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void backupFilesRestore(int format) throws IOException {
        unpack(format);
        try (TestServer server = new TestServer(folder.resolve("rebuilt"))) {
            server.cli.run("backup restore data " + folder.resolve("full.backup") + " "
                    + folder.resolve("incremental.backup"));
            server.cli.run("catalog restore " + folder.resolve("catalog.backup"));
            try (Mount mount = Sample.mount(server.cli, "data")) {
                assertThat(Noise.read(mount, 0, Sample.SIZE)).isEqualTo(Sample.content(2));
            }
        }
    }

    private void assertIsWhole(Cli cli, int format) throws IOException {
        if (format > 1) {
            assertThat(cli.run("host show db")).contains(Sample.NQN, "databases");
            assertThat(cli.run("export list")).contains("databases");
            assertThat(cli.run("token list")).contains("k8s");
            assertThat(cli.run("schedule list")).contains("hourly", "paused");
            assertThat(cli.volume("spare").labels()).containsEntry("tier", "gold");
            assertThat(cli.volume("gone").deleted()).isTrue();
            assertThat(image(cli, "gone@last")).hasBinaryContent(Sample.content(2));
        }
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
