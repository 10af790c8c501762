package io.blocklane.system.torture;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.store.StoreOptions;
import io.blocklane.internal.server.store.device.BlockCache;
import io.blocklane.system.Background;
import io.blocklane.system.Cli;
import io.blocklane.system.ServerProcess;
import io.blocklane.system.Shell;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;

/** Real faults under load: see {@code scripts/torture}. */
public final class Torture {
    private static final Duration PATIENCE = Duration.ofMinutes(5);

    private Torture() {}

    public static void main(String[] args) throws Exception {
        if (args[0].equals("guest")) {
            liveInGuest(Path.of(args[1]), Long.parseLong(args[2]));
        }
        // In the project, which is all that the guest may write to.
        Path work = Files.createTempDirectory(Shell.PROJECT.resolve("system-tests/target"), "torture");
        int count = Integer.parseInt(args[1]);
        long rounds = args[0].equals("kills") ? kill(work, count) : cutPower(work, count, args[2]);
        System.out.println(count + " " + args[0] + " over " + rounds + " rounds of load: no violation");
        Shell.run("rm -r \"$1\"", work);
        System.exit(0);
    }

    /** Returns how many rounds of load were acknowledged. */
    static long kill(Path work, int count) throws IOException, InterruptedException {
        long rounds = 0;
        Random random = new Random(1);
        try (ServerProcess server = new ServerProcess(work.resolve("data"), "--iscsi-port=0", "--srp-port=0")) {
            for (int i = 1; i <= count + 1; i++) {
                ServerSubject subject = new ServerSubject(server.cli);
                Life life = new Life(work, subject);
                life.check(false);
                if (i > count) {
                    subject.abandon();
                    break;
                }
                long seed = i * 1_000_000L;
                CompletableFuture<Void> load = Background.start(() -> life.load(seed));
                awaitRound(work, seed, 1 + random.nextInt(45), load::isDone);
                Thread.sleep(random.nextInt(60));
                assertThat(load).isNotDone();
                server.kill();
                server.start();
                load.exceptionally(expected -> null).join();
                subject.abandon();
                rounds += Life.last(work, "acknowledged");
            }
        }
        new Cli(work.resolve("data")).run("check");
        return rounds;
    }

    private static void awaitRound(Path work, long seed, int round, BooleanSupplier ended) {
        await().atMost(PATIENCE)
                .pollInterval(Duration.ofMillis(20))
                .ignoreExceptionsInstanceOf(NoSuchFileException.class)
                .until(() -> ended.getAsBoolean()
                        || (Life.last(work, "seed") == seed && Life.last(work, "acknowledged") >= round));
    }

    private static long cutPower(Path work, int count, String fileSystem) throws IOException, InterruptedException {
        long rounds = 0;
        Random random = new Random(1);
        Path disk = work.resolve("disk");
        Shell.run("truncate -s 1G \"$1\"; mkfs.$2 -q \"$1\"", disk, fileSystem);
        for (int i = 1; i <= count + 1; i++) {
            long seed = i > count ? 0 : i * 1_000_000L;
            ProcessBuilder builder = Shell.builder(List.of(
                    "scripts/lab",
                    "bash",
                    "-c",
                    "modprobe " + fileSystem + " && mount -t " + fileSystem
                            + " /dev/vda /srv && exec \"$JAVA_HOME/bin/java\" $BLOCKLANE_JAVA_OPTS -XX:+UseSerialGC -Djava.library.path=cli/target/lib \"$@\"",
                    "guest",
                    "-cp",
                    System.getProperty("java.class.path"),
                    Torture.class.getName(),
                    "guest",
                    work.toString(),
                    Long.toString(seed)));
            builder.environment().put("LAB_DISK", disk.toString());
            Process lab = builder.redirectOutput(work.resolve("log").toFile()).start();
            if (seed == 0) {
                assertThat(lab.waitFor())
                        .as(Files.readString(work.resolve("log")))
                        .isZero();
                break;
            }
            awaitRound(work, seed, 5 + random.nextInt(25), () -> !lab.isAlive());
            Thread.sleep(random.nextInt(300));
            assertThat(lab.isAlive()).as(Files.readString(work.resolve("log"))).isTrue();
            lab.descendants()
                    .filter(process -> process.info().command().orElse("").contains("qemu-system"))
                    .forEach(ProcessHandle::destroyForcibly);
            lab.waitFor();
            rounds += Life.last(work, "acknowledged");
        }
        return rounds;
    }

    /** With a seed of 0, it only checks. */
    private static void liveInGuest(Path work, long seed) {
        try {
            Path data = Path.of("/srv/data");
            try (Store store = Store.open(
                    data, new StoreOptions(1 << 20, new BlockCache(1 << 20), true, 8 << 20, 2, Duration.ZERO))) {
                Life life = new Life(work, new StoreSubject(store));
                life.check(true);
                if (seed != 0) {
                    life.load(seed);
                }
            }
            new Cli(data).run("check");
            System.exit(0);
        } catch (IOException | RuntimeException | AssertionError e) {
            System.out.println(e);
            System.exit(1);
        }
    }
}
