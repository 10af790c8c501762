package io.blocklane.system.soak;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.system.ServerProcess;
import io.blocklane.system.Shell;
import java.util.List;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;

/**
 * What a server holds at one moment.
 *
 * @param heapKib after a full collection
 * @param nativeKib what is pinned for RDMA, and all anonymous memory but the heap and the compiled code, which grows for
 *     hours as the JIT compiler finds more to do. The C library first returns its free memory, whose amount varies by
 *     tens of MiB
 */
record Vitals(long heapKib, long nativeKib, long threads, long descriptors) {
    private static final long HEAP_MIB = 128;
    private static final long NATIVE_ALLOWANCE_KIB = 4096;

    /** All of the heap is resident from the start, so that the rest can be told from it. */
    static final String JAVA_OPTIONS = "-Xms%1$dm -Xmx%1$dm -XX:+AlwaysPreTouch".formatted(HEAP_MIB);

    static Vitals of(ServerProcess server) {
        long[] figures = Stream.of(Shell.run("""
                        "$JAVA_HOME"/bin/jcmd -J-XX:TieredStopAtLevel=1 $1 GC.class_histogram | awk '/^Total/ {print int($3 / 1024)}'
                        "$JAVA_HOME"/bin/jcmd -J-XX:TieredStopAtLevel=1 $1 System.trim_native_heap >/dev/null
                        awk '/^(RssAnon|VmPin)/ {kib += $2} END {print kib}' /proc/$1/status
                        ls /proc/$1/task | wc -l; ls /proc/$1/fd | wc -l
                        "$JAVA_HOME"/bin/jcmd -J-XX:TieredStopAtLevel=1 $1 Compiler.codecache | grep -oP 'max_used=\\K[0-9]+' | awk '{kib += $1} END {print kib}'""", server.pid()).split("\n", -1))
                .mapToLong(Long::parseLong)
                .toArray();
        return new Vitals(figures[0], figures[1] - HEAP_MIB * 1024 - figures[4], figures[2], figures[3]);
    }

    /**
     * The first half of the series is for caches and pools to fill. After that, a leak lifts even the low points of a figure,
     * and noise does not. So the lower of the last two samples may exceed the first half's peak only by a small, fixed
     * amount. In a run of 20 minutes that catches a leak of 1 GiB a day, and a longer run catches a slower one.
     */
    static void assertFlat(List<Vitals> series) {
        assertFlat(series, NATIVE_ALLOWANCE_KIB);
    }

    /** @param nativeAllowanceKib how much native memory may grow; the heap gets a quarter of that */
    static void assertFlat(List<Vitals> series, long nativeAllowanceKib) {
        assertFlat(series, "heap in KiB", Vitals::heapKib, nativeAllowanceKib / 4);
        assertFlat(series, "native memory in KiB", Vitals::nativeKib, nativeAllowanceKib);
        assertFlat(series, "threads", Vitals::threads, 2);
        assertFlat(series, "descriptors", Vitals::descriptors, 2);
    }

    private static void assertFlat(List<Vitals> series, String name, ToLongFunction<Vitals> figure, long allowance) {
        long earlyPeak =
                series.stream().limit(series.size() / 2).mapToLong(figure).max().orElseThrow();
        long lateLow =
                series.stream().skip(series.size() - 2).mapToLong(figure).min().orElseThrow();
        assertThat(lateLow).as(name).isLessThanOrEqualTo(earlyPeak + allowance);
    }

    static void assertNoBugIn(String log) {
        assertThat(log.lines()).noneMatch(line -> line.matches(".*(ERROR|Exception in thread).*|\\s+at .*"));
    }

    @Override
    public String toString() {
        return "heap %.1f MiB, native %.1f MiB, %d threads, %d descriptors"
                .formatted(heapKib / 1024.0, nativeKib / 1024.0, threads, descriptors);
    }
}
