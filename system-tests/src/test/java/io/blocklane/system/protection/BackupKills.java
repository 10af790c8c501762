package io.blocklane.system.protection;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.api.BackupApi;
import io.blocklane.internal.server.backup.repository.StoredBackup;
import io.blocklane.system.ServerProcess;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/**
 * Kills the server, and then the S3 server, at points that are spread over a schedule's backups and expiries. {@code
 * scripts/torture} runs it.
 */
public final class BackupKills {
    private static final String PREFIX = "kills";

    private final S3Server s3;
    private final S3Relay relay;
    private final ServerProcess server;
    private final Disk disk;
    private final List<String> requests = new CopyOnWriteArrayList<>();
    private final Map<String, Integer> checksums = new HashMap<>();
    private int requestsPerRun;
    private int replans;

    private BackupKills(S3Server s3, S3Relay relay, ServerProcess server) {
        this.s3 = s3;
        this.relay = relay;
        this.server = server;
        disk = new Disk(server.cli, "disk", 24 * Disk.MIB);
    }

    /** The arguments are a folder, and how often each of the two is killed. */
    public static void main(String[] arguments) throws IOException {
        Path folder = Path.of(arguments[0]);
        try (S3Server s3 = new S3Server(folder.resolve("s3"));
                S3Relay relay = new S3Relay(s3);
                ServerProcess server = ServerProcess.overTcp(
                        folder.resolve("data"), "env", "BLOCKLANE_JAVA_OPTS=-XX:TieredStopAtLevel=1")) {
            new BackupKills(s3, relay, server).run(Integer.parseInt(arguments[1]));
        }
        System.exit(0);
    }

    private void run(int points) throws IOException {
        Disk.call(
                server.cli,
                "POST /v1/schedules {'name': 'rare', 'volumes': ['disk'], 'cron': '0 0 29 2 *', 'time_zone': 'UTC', 'keep': {'last': 2}, 'backup_to': %s}"
                        .formatted(S3Server.repository(relay.endpoint(), PREFIX)),
                Object.class);
        // From the third run on, each one expires a backup and merges its layer.
        for (int warmUp = 0; warmUp < 3; warmUp++) {
            change();
            relay.onRequest = requests::add;
            runSchedule();
            awaitAndCheck();
            requestsPerRun = requests.size();
        }
        for (boolean killsS3 : List.of(false, true)) {
            long mostSentAgain = 0;
            for (int point = 0; point < points; point++) {
                mostSentAgain = Math.max(mostSentAgain, strike(killsS3, point * requestsPerRun / points));
            }
            System.out.printf(
                    "%d kills of %s: each next run completed, sent at most %d part again, and left no orphan%n",
                    points, killsS3 ? "the S3 server" : "the server", mostSentAgain);
        }
    }

    private void change() throws IOException {
        requests.clear();
        disk.writeSomewhere(18 * Disk.MIB);
    }

    private void runSchedule() {
        server.cli.attempt("schedule run rare");
        disk.snapshots().forEach(name -> checksums.putIfAbsent(name, disk.checksum()));
    }

    /** Returns how many parts were sent twice. */
    private long strike(boolean killsS3, int point) throws IOException {
        change();
        CompletableFuture<Boolean> armed = new CompletableFuture<>();
        CompletableFuture<String> killed = new CompletableFuture<>();
        relay.onRequest = request -> {
            requests.add(request);
            if (requests.size() == point + 1) {
                armed.join();
                // The request goes on meanwhile, so the kill falls before, into or just after it.
                CompletableFuture.delayedExecutor(point % 5 * 2L, TimeUnit.MILLISECONDS)
                        .execute(() -> {
                            if (killsS3) {
                                s3.kill();
                            } else {
                                server.kill();
                            }
                            killed.complete(request);
                        });
            }
        };
        runSchedule();
        armed.complete(true);
        String request = killed.orTimeout(2, TimeUnit.MINUTES).join();
        if (killsS3) {
            awaitNoJob();
            s3.start();
            // A schedule that has failed waits a minute, unless its plan changes.
            server.cli.run("schedule set rare --time-zone " + (++replans % 2 == 0 ? "UTC" : "GMT"));
        } else {
            server.start();
        }
        awaitAndCheck();
        List<String> parts = requests.stream()
                .filter(sent -> sent.matches("PUT .*/parts/.*"))
                .toList();
        long sentAgain = parts.stream()
                .distinct()
                .filter(part -> Collections.frequency(parts, part) > 1)
                .count();
        System.out.printf(
                "%s killed at request %2d, %s: %d parts, %d of them twice%n",
                killsS3 ? "S3" : "server", point, request.replaceAll("[0-9a-f]{32}", "_"), parts.size(), sentAgain);
        assertThat(sentAgain).isLessThanOrEqualTo(1);
        return sentAgain;
    }

    private void awaitNoJob() {
        await().atMost(Duration.ofMinutes(3))
                .until(() -> Stream.of(server.cli.json("backup jobs", BackupApi.JobView[].class))
                        .noneMatch(job -> job.state() == BackupApi.JobState.RUNNING));
    }

    private void awaitAndCheck() throws IOException {
        List<String> taken = checksums.keySet().stream().sorted().toList();
        await().atMost(Duration.ofMinutes(3))
                .pollInterval(Duration.ofMillis(200))
                .ignoreExceptions()
                .untilAsserted(() -> {
                    assertThat(s3.indexOf(PREFIX).kept())
                            .map(backup -> backup.snapshot().name())
                            .isEqualTo(taken.subList(Math.max(0, taken.size() - 2), taken.size()));
                    s3.assertNoOrphanIn(PREFIX);
                    assertThat(server.cli.json("backup jobs", BackupApi.JobView[].class))
                            .noneMatch(job -> job.state() == BackupApi.JobState.RUNNING);
                    assertThat(server.cli
                                    .json("schedule show rare", BackupApi.ScheduleView.class)
                                    .failures())
                            .isEmpty();
                });
        for (StoredBackup backup : s3.indexOf(PREFIX).kept()) {
            String name = backup.snapshot().name();
            assertThat(disk.restore(S3Server.repository(s3.endpoint(), PREFIX), name))
                    .as(name)
                    .isEqualTo(checksums.get(name));
        }
    }
}
