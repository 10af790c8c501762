package io.blocklane.system.damage;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.server.Server;
import io.blocklane.internal.server.config.Config;
import io.blocklane.internal.server.config.ConfigFile;
import io.blocklane.internal.verbs.MemoryFabric;
import io.blocklane.system.Cli;
import io.blocklane.system.Daemon;
import io.blocklane.system.Shell;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/**
 * The files that a real server process left when it was stopped or killed, with copies of them from earlier in its life.
 * For a node of a cluster, the image has the files of the two other nodes too.
 *
 * @param victim the node whose files get damaged, {@link #SINGLE}, or {@link #POOL} for a single server with three drives
 */
record Image(Path root, String victim, Ending ending) {
    static final String SINGLE = "single";
    static final String POOL = "pool";
    static final List<String> NODES = List.of("n1", "n2", "n3");

    /** The earlier copies: from the end of the first run, from the middle of the second, and from before its last writes. */
    static final int GENERATIONS = 3;

    /** For this long after a write, a single server may take damage at the end of a log for a torn write. */
    private static final Duration WINDOW = Duration.ofSeconds(2);

    enum Ending {
        STOPPED,
        KILLED
    }

    String name() {
        return victim + "/" + ending.name().toLowerCase(Locale.ROOT);
    }

    boolean isCluster() {
        return NODES.contains(victim);
    }

    boolean isPool() {
        return victim.equals(POOL);
    }

    /** A pool records where its drives are, so all cases run in the folder in which it has lived. */
    Path placeOfPool() {
        return folder().resolve("live");
    }

    /** The data directory within a server's files. Those of a pool have a folder for each drive, and one for the witness. */
    Path homeIn(Path files) {
        return isPool() ? files.resolve("first") : files;
    }

    List<String> servers() {
        return isCluster() ? NODES : List.of(victim);
    }

    private Path folder() {
        return root.resolve(name());
    }

    Path dataOf(String server) {
        return folder().resolve(server).resolve("data");
    }

    Path older(int generation) {
        return folder().resolve("older-" + generation);
    }

    Expected expected() throws IOException {
        return Expected.load(folder().resolve("expected"));
    }

    private Path configOf(String server) {
        return folder().resolve(server).resolve("blocklane.yaml");
    }

    /** In this process. */
    Server start(String server, Path files) throws IOException {
        return new Server(
                ConfigFile.read(configOf(server))
                        .with(Config.DATA_DIR, homeIn(files).toString()),
                MemoryFabric::new);
    }

    /** Lives the server's life, and keeps what it leaves. */
    void take(long seed) throws IOException, InterruptedException {
        Trees.delete(folder());
        configure();
        Path data = isPool() ? placeOfPool().resolve(POOL) : dataOf(victim);
        Workload workload = new Workload(this, homeIn(data), seed + name().hashCode());
        try (Servers servers = new Servers(this, server -> isPool() ? data : dataOf(server))) {
            servers.startAll();
            servers.awaitHealth();
            workload.found();
            servers.stop(victim);
            Trees.copy(data, older(1));

            try (Daemon process = new Daemon("serve", "--config=" + configOf(victim), "--data-dir=" + homeIn(data))) {
                servers.awaitHealth();
                workload.write();
                copyWhileFrozen(process, data, older(2));
                workload.restructure();
                copyWhileFrozen(process, data, older(3));
                servers.awaitHealth();
                workload.finish();
                workload.expected().save(folder().resolve("expected"));
                if (ending == Ending.KILLED) {
                    Thread.sleep(isCluster() ? 0 : WINDOW.toMillis());
                    process.kill();
                }
            }
        }
        if (isPool()) {
            Files.move(data, dataOf(POOL));
        }
    }

    private void copyWhileFrozen(Daemon process, Path from, Path to) throws IOException {
        Shell.run("kill -STOP $1", process.pid());
        try {
            Trees.copy(from, to);
        } finally {
            Shell.run("kill -CONT $1", process.pid());
        }
    }

    private void configure() throws IOException {
        String small =
                "store: {reserve: 1M, read-threads: 2, witness-dir: ../live/pool/witness}\npollers: {spin-micros: 0}\n";
        if (!isCluster()) {
            Files.createDirectories(configOf(victim).getParent());
            Files.writeString(configOf(victim), small + """
                    data-dir: data
                    admin: {port: 0}
                    iscsi: {port: 0}
                    srp: {enabled: false}
                    iser: {enabled: false}
                    """);
            return;
        }
        // The nodes' addresses are in their logs. With a subnet of its own, each image can run beside the others.
        String subnet = "127." + (1 + Math.floorMod(root.hashCode(), 250)) + "."
                + (200 + 10 * List.of(Ending.values()).indexOf(ending) + NODES.indexOf(victim)) + ".";
        Shell.Result init = Cli.execute(Stream.concat(
                        Stream.of("cluster", "init", "--out=" + folder()),
                        NODES.stream().map(node -> node + "=" + subnet + (1 + NODES.indexOf(node))))
                .toArray(String[]::new));
        assertThat(init.status()).as(init.output()).isZero();
        for (String node : NODES) {
            // The file ends within its section "cluster".
            Files.writeString(configOf(node), "  election-timeout-millis: 500\n" + small, StandardOpenOption.APPEND);
        }
    }
}
