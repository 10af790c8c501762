package io.blocklane.internal.server.store;

import io.blocklane.internal.server.store.device.StoreScheduler;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;

/**
 * Runs all of a store's tasks on the caller's thread, whenever that waits. A seed picks the order of their steps and
 * moves the clock, so a run can be repeated exactly. Tasks overlap where real ones overlap longest: during a sync.
 */
final class SeededScheduler implements StoreScheduler {
    static final String JOB = "job";

    private static final long LONG_STEP_NANOS = TimeUnit.MILLISECONDS.toNanos(400);
    private static final int MAX_STEPS_PER_WAIT = 1_000_000;

    private final Random random;
    private final List<SeededWorker> workers = new ArrayList<>();
    private long now;

    SeededScheduler(long seed) {
        random = new Random(seed);
    }

    private final class SeededWorker implements Worker {
        private final String name;
        private final Task task;
        private long due;
        private boolean woken;
        private boolean inStep;

        SeededWorker(String name, Task task) {
            this.name = name;
            this.task = task;
        }

        @Override
        public void start() {
            workers.add(this);
        }

        @Override
        public void wake() {
            woken = true;
        }

        @Override
        public void join() {
            runUntil(() -> !workers.contains(this));
        }

        boolean isRunnable() {
            return !inStep && (woken || due <= now);
        }

        void step() {
            woken = false;
            inStep = true;
            long pause = task.step();
            inStep = false;
            due = pause == UNTIL_WOKEN ? Long.MAX_VALUE : now + pause;
            if (pause == DONE) {
                workers.remove(this);
            }
        }
    }

    @Override
    public Worker newWorker(String name, Task task) {
        return new SeededWorker(name, task);
    }

    @Override
    public void read(Runnable read) {
        runLater(read);
    }

    @Override
    public void write(Runnable write) {
        runLater(write);
    }

    /** Runs the job as a task of its own, so that jobs finish in any order. */
    void runLater(Runnable job) {
        newWorker(JOB, () -> {
                    job.run();
                    return DONE;
                })
                .start();
    }

    @Override
    public void finishJobs() {
        runUntil(() -> workers.stream().noneMatch(worker -> worker.name.equals(JOB)));
    }

    @Override
    public void await(CompletableFuture<?> done) {
        runUntil(done::isDone);
        done.join();
    }

    @Override
    public long nanoTime() {
        return now;
    }

    void runUntil(BooleanSupplier condition) {
        for (int steps = 0; !condition.getAsBoolean(); steps++) {
            if (steps == MAX_STEPS_PER_WAIT) {
                throw new AssertionError("the store makes no progress");
            }
            if (!stepOne(name -> true)) {
                now = workers.stream().mapToLong(worker -> worker.due).min().orElseThrow();
            }
        }
    }

    /** Lets the named tasks take a few steps in the middle of the caller's. */
    void interleave(Predicate<String> names) {
        for (int steps = random.nextInt(5); steps > 0; steps--) {
            stepOne(names);
        }
    }

    private boolean stepOne(Predicate<String> names) {
        now += random.nextInt(20) == 0 ? random.nextLong(LONG_STEP_NANOS) : 1;
        List<SeededWorker> runnable = workers.stream()
                .filter(worker -> worker.isRunnable() && names.test(worker.name))
                .toList();
        if (!runnable.isEmpty()) {
            runnable.get(random.nextInt(runnable.size())).step();
        }
        return !runnable.isEmpty();
    }
}
