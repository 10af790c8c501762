package io.blocklane.system.soak;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.system.ServerProcess;
import io.blocklane.system.Shell;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;

/**
 * What a server holds at one moment.
 *
 * @param heapKib after a full collection
 * @param nativeKib all anonymous memory but the heap, and what is pinned for RDMA
 */
record Vitals(long heapKib, long nativeKib, long threads, long descriptors) {
    private static final long HEAP_MIB = 128;

    /** All of the heap is resident from the start, so that the rest can be told from it. */
    static final String JAVA_OPTIONS = "-Xms%1$dm -Xmx%1$dm -XX:+AlwaysPreTouch".formatted(HEAP_MIB);

    private static final double TOLERANCE = 1.1;

    static Vitals of(ServerProcess server) {
        long[] figures = Stream.of(Shell.run("""
                        "$JAVA_HOME"/bin/jcmd -J-XX:TieredStopAtLevel=1 $1 GC.class_histogram | awk '/^Total/ {print int($3 / 1024)}'
                        awk '/^(RssAnon|VmPin)/ {kib += $2} END {print kib}' /proc/$1/status
                        ls /proc/$1/task | wc -l; ls /proc/$1/fd | wc -l""", server.pid()).split("\n", -1))
                .mapToLong(Long::parseLong)
                .toArray();
        return new Vitals(figures[0], figures[1] - HEAP_MIB * 1024, figures[2], figures[3]);
    }

    /** The first half is for caches and pools to fill. No figure may end more than a tenth above its peak in that. */
    static void assertFlat(List<Vitals> series) {
        List<Vitals> early = series.subList(0, series.size() / 2);
        Vitals last = series.get(series.size() - 1);
        Map.<String, ToLongFunction<Vitals>>of(
                        "heap", Vitals::heapKib,
                        "native memory", Vitals::nativeKib,
                        "threads", Vitals::threads,
                        "descriptors", Vitals::descriptors)
                .forEach((name, figure) -> assertThat((double) figure.applyAsLong(last))
                        .as(name)
                        .isLessThanOrEqualTo(TOLERANCE
                                * early.stream().mapToLong(figure).max().orElseThrow()));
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
