package io.blocklane.system.bench;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.function.LongUnaryOperator;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.openjdk.jmh.infra.BenchmarkParams;
import org.openjdk.jmh.infra.IterationParams;
import org.openjdk.jmh.profile.InternalProfiler;
import org.openjdk.jmh.results.AggregationPolicy;
import org.openjdk.jmh.results.IterationResult;
import org.openjdk.jmh.results.ScalarResult;

/** A JMH profiler: the CPU and the heap that the server's threads take for each request, leaving out the client's. */
public final class TargetThreads implements InternalProfiler {
    private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();

    private static List<Long> threads;
    private static long nanos;
    private static long bytes;

    @Override
    public String getDescription() {
        return "CPU and heap of the pollers and the store's threads";
    }

    @Override
    public void beforeIteration(BenchmarkParams benchmark, IterationParams iteration) {
        beginIteration();
    }

    private static void beginIteration() {
        threads = Stream.of(THREADS.dumpAllThreads(false, false, 0))
                .filter(thread -> thread.getThreadName().matches("(rdma-poller|tcp-poller|store)-.*"))
                .map(thread -> thread.getThreadId())
                .toList();
        nanos = sum(THREADS::getThreadCpuTime);
        bytes = sum(THREADS::getThreadAllocatedBytes);
    }

    static void endIteration() {
        nanos = sum(THREADS::getThreadCpuTime) - nanos;
        bytes = sum(THREADS::getThreadAllocatedBytes) - bytes;
    }

    @Override
    public List<ScalarResult> afterIteration(
            BenchmarkParams benchmark, IterationParams iteration, IterationResult result) {
        // The server starts within the first iteration of the warm-up.
        double requests =
                threads.isEmpty() ? Double.NaN : (double) result.getMetadata().getAllOps();
        return List.of(
                new ScalarResult("target.cpu", nanos / 1e3 / requests, "us/op", AggregationPolicy.AVG),
                new ScalarResult("target.heap", bytes / requests, "B/op", AggregationPolicy.AVG));
    }

    private static long sum(LongUnaryOperator figure) {
        long[] figures = threads.stream().mapToLong(figure::applyAsLong).toArray();
        assertThat(figures).as("the figures of threads that still run").doesNotContain(-1);
        return LongStream.of(figures).sum();
    }
}
