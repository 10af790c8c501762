package io.blocklane.internal.cli.bench;

import static java.util.Objects.requireNonNull;

import io.blocklane.client.IoBuffer;
import io.blocklane.client.Mount;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.stream.Stream;
import org.HdrHistogram.Histogram;

/** Keeps a fixed number of requests in flight: each completion starts the next. */
final class LoadRun {
    private static final int SIGNIFICANT_DIGITS = 3;
    private static final int PERCENT = 100;

    private final Mount mount;
    private final Workload workload;
    private final long blocks;
    private final Histogram reads = new Histogram(SIGNIFICANT_DIGITS);
    private final Histogram writes = new Histogram(SIGNIFICANT_DIGITS);
    private final SplittableRandom random = new SplittableRandom();
    private final CompletableFuture<Long> endedAt = new CompletableFuture<>();
    private long deadline;
    private long nextBlock;
    private int running;

    LoadRun(Mount mount, Workload workload) {
        if (workload.blockSize() % mount.blockSize() != 0 || workload.blockSize() > mount.size()) {
            throw new IllegalArgumentException("--bs must be a multiple of the volume's block size, "
                    + mount.blockSize() + ", and fit in the volume");
        }
        this.mount = mount;
        this.workload = workload;
        blocks = mount.size() / workload.blockSize();
    }

    Report run() throws IOException {
        List<IoBuffer> buffers = Stream.generate(this::incompressibleBuffer)
                .limit(workload.depth())
                .toList();
        long start = System.nanoTime();
        synchronized (this) {
            deadline = start + workload.runtime().toNanos();
            running = buffers.size();
            buffers.forEach(this::issue);
        }
        try {
            return new Report(workload, Duration.ofNanos(endedAt.join() - start), reads, writes);
        } catch (CompletionException e) {
            throw new IOException(requireNonNull(e.getCause()).getMessage(), e);
        }
    }

    private IoBuffer incompressibleBuffer() {
        IoBuffer buffer = mount.allocate((int) workload.blockSize());
        byte[] noise = new byte[buffer.bytes().capacity()];
        random.nextBytes(noise);
        buffer.bytes().put(0, noise);
        return buffer;
    }

    private void issue(IoBuffer buffer) {
        long offset = (workload.mode().random ? random.nextLong(blocks) : nextBlock++ % blocks) * workload.blockSize();
        boolean read = random.nextInt(PERCENT) < workload.mode().readPercent;
        long issued = System.nanoTime();
        var unused = (read ? mount.readAsync(offset, buffer) : mount.writeAsync(offset, buffer))
                .whenComplete((done, failure) -> {
                    if (failure == null) {
                        completed(buffer, read ? reads : writes, issued);
                    } else {
                        endedAt.completeExceptionally(failure);
                    }
                });
    }

    private synchronized void completed(IoBuffer buffer, Histogram latencies, long issued) {
        long now = System.nanoTime();
        latencies.recordValue(now - issued);
        if (now - deadline < 0 && !endedAt.isDone()) {
            issue(buffer);
        } else if (--running == 0) {
            endedAt.complete(now);
        }
    }
}
