package io.blocklane.system.format;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.client.Mount;
import io.blocklane.client.MountOptions;
import io.blocklane.client.Reservations;
import io.blocklane.internal.api.Api;
import io.blocklane.internal.api.ClusterView;
import io.blocklane.system.Cli;
import io.blocklane.system.Daemon;
import io.blocklane.system.Noise;
import io.blocklane.system.RawIscsiInitiator;
import io.blocklane.system.ServerProcess;
import io.blocklane.system.Shell;
import io.blocklane.system.cluster.TestCluster;
import io.blocklane.system.nvme.TestKeys;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * Writes what {@link FormatTest} opens: the data directories of a server, a server with two drives and a cluster, all of them killed, and backups in files and in repositories.
 * {@code scripts/lib/format-sample} runs it, once for each format.
 */
public final class Sample {
    static final int BLOCK = 4096;
    static final int SIZE = 1 << 20;
    static final long KEY = 0x1234;
    static final List<String> NODES = List.of("n1", "n2", "n3");
    static final List<String> REPOSITORIES = List.of("plain", "encrypted");
    static final String NQN = "nqn.2026-12.test:db";
    static final MountOptions HOST = MountOptions.defaults()
            .withInitiatorName(RawIscsiInitiator.iqn("web"))
            .withChap("web", "a-sample-secret");

    private Sample() {}

    /** What the volume holds after that many of its three changes. */
    static byte[] content(int changes) {
        ByteBuffer bytes = ByteBuffer.allocate(SIZE).put(0, Noise.bytes(1, 4 * BLOCK));
        if (changes > 1) {
            bytes.put(BLOCK, new byte[BLOCK]).put(SIZE - BLOCK, Noise.bytes(2, BLOCK));
        }
        if (changes > 2) {
            bytes.put(512, Noise.bytes(3, 512)).put(SIZE / 2, Noise.bytes(4, 5 * BLOCK));
        }
        return bytes.array();
    }

    /** The addresses are in the catalog, and the certificates are not. */
    static void writeClusterConfiguration(Path folder) {
        Shell.Result init =
                Cli.execute("cluster", "init", "--out=" + folder, "n1=127.254.0.1", "n2=127.254.0.2", "n3=127.254.0.3");
        assertThat(init.status()).as(init.output()).isZero();
    }

    /** The arguments that name one of the repositories. */
    static String locate(Path folder, String repository) {
        return "file://" + folder.resolve(repository)
                + (repository.equals("encrypted") ? " --key-file " + folder.resolve("repository.key") : "");
    }

    static Mount mount(Cli cli, String volume) throws IOException {
        Api.ExportView export = cli.export(volume);
        return Mount.open(export.paths().isEmpty() ? List.of(export.uris().get("iscsi")) : export.paths(), HOST);
    }

    /** The argument is an empty folder. */
    public static void main(String[] arguments) throws IOException {
        Path folder = Path.of(arguments[0]);
        try (ServerProcess server = ServerProcess.overTcp(folder.resolve("single"))) {
            fill(server.cli, "", folder);
            server.cli.run("backup create data@first " + folder.resolve("full.backup"));
            server.cli.run("backup create data@second --since first " + folder.resolve("incremental.backup"));
            server.cli.run("catalog backup " + folder.resolve("catalog.backup"));
            Files.writeString(folder.resolve("repository.key"), "ab".repeat(32));
            for (String repository : REPOSITORIES) {
                Files.createDirectory(folder.resolve(repository));
                server.cli.run("backup create data@first " + locate(folder, repository));
                server.cli.run("backup create data@second " + locate(folder, repository));
            }
            // So that RocksDB has tables as well as a log.
            server.kill();
            server.start();
            change(server.cli, 3);
            server.kill();
        }
        try (ServerProcess server = ServerProcess.overTcp(folder.resolve("pool/first"))) {
            server.cli.run("drive add second " + folder.resolve("pool/second"));
            fill(server.cli, " --copies 2", folder);
            change(server.cli, 3);
            server.kill();
        }

        writeClusterConfiguration(folder);
        List<Daemon> nodes = new ArrayList<>();
        for (String node : NODES) {
            nodes.add(new Daemon("serve", "--config=" + folder.resolve(node + "/blocklane.yaml")));
        }
        try {
            Cli cli = new Cli(folder.resolve("n1/data"));
            cli.run("cluster status --wait");
            await().atMost(TestCluster.PATIENCE)
                    .until(() -> cli.json("cluster status", ClusterView.class).level() > 1);
            fill(cli, " --replicas 3", folder);
            change(cli, 3);
        } finally {
            nodes.forEach(Daemon::kill);
        }
    }

    private static void fill(Cli cli, String options, Path folder) throws IOException {
        Path chap = Files.writeString(folder.resolve("chap"), "user=web\nsecret=a-sample-secret\n");
        cli.run("host create web --network 127.0.0.0/8 --iqn " + HOST.initiatorName() + " --chap-file " + chap);
        cli.run("token create viewer --read-only");
        cli.run("volume create data --size " + SIZE + options);
        cli.run("volume create spare --size 1T --block-size 4096" + (options.isEmpty() ? " --write-back" : options));
        cli.run("volume limit data --iops 100000");
        cli.run("export create data --host web");
        change(cli, 1);
        cli.run("snapshot create data@first");
        change(cli, 2);
        cli.run("snapshot create data@second");
        cli.run("volume create clone --from data@first");
        cli.run("export create clone --host web");
        try (Mount mount = mount(cli, "clone")) {
            mount.reservations().register(KEY);
            mount.reservations().reserve(Reservations.Type.WRITE_EXCLUSIVE_ALL_REGISTRANTS);
        }

        cli.run("host create db --group databases --nqn " + NQN + " "
                + TestKeys.option(cli, TestKeys.HOST, TestKeys.CONTROLLER));
        cli.run("export create spare --host-group databases");
        cli.run("token create driver --scope k8s");
        cli.run("volume set spare --label tier=gold");
        cli.run("schedule create hourly --label tier=gold --every 1h --keep 24 --backup-to file://"
                + Files.createTempDirectory(folder, "share"));
        cli.run("schedule set hourly --pause");
        cli.run("volume create gone --from data@second");
        cli.run("snapshot create gone@last");
        cli.run("volume delete gone --keep-snapshots");
    }

    /** The last one leaves each kind of record in the journal. */
    private static void change(Cli cli, int number) throws IOException {
        ByteBuffer wanted = ByteBuffer.wrap(content(number));
        try (Mount mount = mount(cli, "data")) {
            switch (number) {
                case 1 -> mount.write(0, wanted.slice(0, 4 * BLOCK));
                case 2 -> {
                    mount.discard(BLOCK, BLOCK);
                    mount.write(SIZE - BLOCK, wanted.slice(SIZE - BLOCK, BLOCK));
                }
                default -> {
                    mount.write(SIZE / 2, wanted.slice(SIZE / 2, 6 * BLOCK));
                    mount.write(512, wanted.slice(512, 512));
                }
            }
        }
    }
}
