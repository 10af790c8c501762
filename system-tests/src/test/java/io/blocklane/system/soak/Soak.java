package io.blocklane.system.soak;

import static org.awaitility.Awaitility.await;

import io.blocklane.internal.api.Api;
import io.blocklane.system.Background;
import io.blocklane.system.Http;
import io.blocklane.system.ServerProcess;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Verified I/O beside snapshots, scrubs and hosts that misbehave. {@code scripts/torture soak} runs it. */
public final class Soak {
    private static final int PHASES = 10;
    private static final int STEPS_PER_SNAPSHOT = 20_000;
    private static final int STALLED_HOSTS = 4;
    private static final Duration BREATH = Duration.ofMillis(20);

    private Soak() {}

    /** The arguments are a folder, and the minutes. */
    public static void main(String[] arguments) throws IOException {
        Path folder = Path.of(arguments[0]);
        Duration phase = Duration.ofMinutes(Long.parseLong(arguments[1])).dividedBy(PHASES);
        try (ServerProcess server =
                        ServerProcess.withSmallCache(folder, "env", "BLOCKLANE_JAVA_OPTS=" + Vitals.JAVA_OPTIONS);
                HealthyHost durable = new HealthyHost(server, "durable", "");
                HealthyHost cached = new HealthyHost(server, "cached", "--write-back ")) {
            List<HealthyHost> healthy = List.of(durable, cached);
            Nuisance nuisance = new Nuisance(
                    server.serve("abused", "--size " + Nuisance.VOLUME_BYTES),
                    Http.of(folder).url());
            // A spoilt command can be a RESERVE, which would rightly lock visitors out.
            String visited = server.serve("visited", "--size " + Nuisance.VOLUME_BYTES);
            List<Background.Work> work =
                    new ArrayList<>(List.of(() -> nuisance.visit(visited), nuisance::vanish, nuisance::babble));
            work.addAll(Collections.nCopies(STALLED_HOSTS, nuisance::stopReading));
            work.add(() -> server.cli.run("scrub start"));
            SlowReader slow = new SlowReader(server.serve("slow", "--size " + SlowReader.VOLUME_BYTES));
            work.add(slow::read);
            healthy.forEach(host -> work.add(() -> host.checkASnapshot(STEPS_PER_SNAPSHOT)));
            List<Vitals> series = new ArrayList<>();
            long start = System.nanoTime();
            for (int i = 1; i <= PHASES; i++) {
                long end = System.nanoTime() + phase.toNanos();
                Background.joinAll(work.stream().map(step -> Background.start(() -> repeat(step, end))));
                await().atMost(Duration.ofMinutes(1))
                        .until(() -> server.cli
                                        .json("status", Api.StatusView.class)
                                        .connections()
                                        .size()
                                == healthy.size());
                series.add(Vitals.of(server));
                System.out.printf(
                        "After %4d s: %s%n",
                        TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - start), series.get(i - 1));
            }
            for (HealthyHost host : healthy) {
                System.out.println(host);
                host.assertNeverDisconnected();
            }
            System.out.println(nuisance.connections() + " other hosts came and went");
            Vitals.assertNoBugIn(server.output());
            Vitals.assertFlat(series);
            System.out.println("No error, and nothing grew");
        }
    }

    private static void repeat(Background.Work step, long end) throws IOException {
        while (System.nanoTime() - end < 0) {
            step.run();
            pause(BREATH);
        }
    }

    static void pause(Duration time) throws InterruptedIOException {
        try {
            Thread.sleep(time.toMillis());
        } catch (InterruptedException e) {
            throw new InterruptedIOException();
        }
    }
}
