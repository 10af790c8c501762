package io.blocklane.system.damage;

import io.blocklane.system.Background;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.TreeMap;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Damages each file of a stopped and of a killed server in each way: see {@code scripts/damage-matrix}. */
public final class DamageMatrix {
    /**
     * A single server's cases that run at once. Those of a cluster or a pool run one at a time for each image, which
     * has its addresses or its paths.
     */
    private static final int SINGLES_AT_ONCE = 3;

    /** With more, the processes that start would starve the elections of the others. */
    private static final int IMAGES_AT_ONCE = 4;

    /** A case takes seconds, and each of its waits has a limit of its own. One that takes this long has hung. */
    private static final Duration MAX_CASE_TIME = Duration.ofMinutes(10);

    private static final int MAX_FAULT_LENGTH = 600;
    private static final int CASES_PER_PROGRESS_LINE = 200;

    private final Path folder;
    private final long seed;
    private final List<Image> images;
    private final Map<String, Integer> outcomes = new TreeMap<>();
    private final Map<String, String> violations = new ConcurrentSkipListMap<>();
    private int finished;

    /** @param victims {@link Image#SINGLE}, {@link Image#POOL}, and names of nodes */
    DamageMatrix(Path folder, long seed, List<String> victims, List<Image.Ending> endings) {
        this.folder = folder;
        this.seed = seed;
        images = victims.stream()
                .flatMap(victim -> endings.stream().map(ending -> new Image(folder, victim, ending)))
                .toList();
    }

    /**
     * The arguments are the folder, the seed, a pattern for the names of the cases, "new" or "kept" images, and the
     * only victim or nothing.
     */
    public static void main(String[] args) {
        try {
            System.exit(passes(args) ? 0 : 1);
        } catch (IOException | RuntimeException e) {
            // The threads of a case that has hung would keep the process alive.
            e.printStackTrace();
            Runtime.getRuntime().halt(1);
        }
    }

    private static boolean passes(String[] args) throws IOException {
        long start = System.nanoTime();
        DamageMatrix matrix = new DamageMatrix(
                Path.of(args[0]).toAbsolutePath(),
                Long.parseLong(args[1]),
                args[4].isEmpty()
                        ? Stream.concat(Stream.of(Image.SINGLE, Image.POOL), Image.NODES.stream())
                                .toList()
                        : List.of(args[4]),
                List.of(Image.Ending.values()));
        if (args[3].equals("new")) {
            matrix.takeImages();
        }
        List<Case> cases = matrix.cases().stream()
                .filter(one -> Pattern.compile(args[2]).matcher(one.name()).find())
                .toList();
        System.out.println("Running " + cases.size() + " cases of seed " + args[1]);
        Map<String, String> violations = matrix.run(cases);
        matrix.outcomes.forEach((outcome, count) -> System.out.printf("%6d  %s%n", count, outcome));
        System.out.printf(
                "%d cases in %d s: %d violations%n",
                cases.size(), Duration.ofNanos(System.nanoTime() - start).toSeconds(), violations.size());
        return violations.isEmpty() && !cases.isEmpty();
    }

    void takeImages() {
        inParallel(images, IMAGES_AT_ONCE, image -> {
            try {
                image.take(seed);
            } catch (InterruptedException e) {
                throw new InterruptedIOException();
            }
        });
    }

    List<Case> cases() throws IOException {
        List<Case> cases = new ArrayList<>();
        for (Image.Ending ending : Image.Ending.values()) {
            List<Image> nodes = new ArrayList<>();
            for (Image image :
                    images.stream().filter(one -> one.ending() == ending).toList()) {
                if (image.isCluster()) {
                    nodes.add(image);
                } else {
                    cases.addAll(image.isPool() ? Cases.ofPool(image, seed) : Cases.ofSingle(image, seed));
                }
            }
            cases.addAll(Cases.ofNodes(nodes, seed));
        }
        return cases;
    }

    /** Returns what went wrong, by the name of the case. */
    Map<String, String> run(List<Case> cases) {
        inParallel(cases.stream().filter(DamageMatrix::runsAnywhere).toList(), SINGLES_AT_ONCE, this::run);
        Background.joinAll(
                cases.stream()
                        .filter(one -> !runsAnywhere(one))
                        .collect(Collectors.groupingBy(Case::image))
                        .values()
                        .stream()
                        .map(ofImage -> Background.start(() -> inParallel(ofImage, 1, this::run))));
        return violations;
    }

    private static boolean runsAnywhere(Case one) {
        return one.image().victim().equals(Image.SINGLE);
    }

    private void run(Case one) throws IOException {
        Path scratch = one.image().isPool() ? one.image().placeOfPool() : Files.createTempDirectory(folder, "case");
        try {
            Background.start(() -> count(one, one.run(scratch).name()))
                    .orTimeout(MAX_CASE_TIME.toSeconds(), TimeUnit.SECONDS)
                    .join();
        } catch (CompletionException e) {
            if (e.getCause() instanceof TimeoutException) {
                // The case still holds its image's addresses, so the later cases could not run.
                throw new AssertionError(one.name() + " has hung, in these threads:\n" + threadDump());
            }
            String fault = e.getCause().toString().replaceAll("\\s+", " ");
            violations.put(one.name(), fault);
            System.out.println(
                    "VIOLATION " + one.name() + " " + fault.substring(0, Math.min(fault.length(), MAX_FAULT_LENGTH)));
            count(one, "VIOLATION");
        }
        Trees.delete(scratch);
    }

    private static String threadDump() {
        return Stream.of(ManagementFactory.getThreadMXBean().dumpAllThreads(true, true))
                .map(ThreadInfo::toString)
                .collect(Collectors.joining());
    }

    private synchronized void count(Case one, String outcome) {
        String subject = one.image().isCluster()
                ? "node of three"
                : one.image().isPool() ? "pool of three drives" : "single server";
        outcomes.merge(subject + ", " + one.image().ending() + ": " + outcome, 1, Integer::sum);
        if (++finished % CASES_PER_PROGRESS_LINE == 0) {
            System.out.println(finished + " cases are done");
        }
    }

    private interface Work<T> {
        void run(T item) throws IOException;
    }

    private static <T> void inParallel(List<T> items, int threads, Work<T> work) {
        Queue<T> left = new ConcurrentLinkedQueue<>(items);
        Background.joinAll(Stream.generate(() -> Background.start(() -> {
                    for (T item = left.poll(); item != null; item = left.poll()) {
                        work.run(item);
                    }
                }))
                .limit(threads));
    }
}
