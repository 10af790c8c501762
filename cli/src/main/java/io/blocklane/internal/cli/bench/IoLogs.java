package io.blocklane.internal.cli.bench;

import io.blocklane.internal.server.common.Closeables;
import java.io.BufferedWriter;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** One worker's logs of latency, bandwidth and IOPS, in the files and the format that fio has for them. */
final class IoLogs implements Closeable {
    private static final double KIB = 1024;
    private static final double NANOS_PER_SECOND = 1e9;

    /** The requests of one operation that the next line stands for. */
    private static final class Window {
        long start;
        long requests;
        long bytes;
        long totalNanos;
        long submitNanos;
    }

    private final Reporting options;
    private final Map<Reporting.Log, BufferedWriter> files = new EnumMap<>(Reporting.Log.class);
    private final Map<Operation, Window> windows = new EnumMap<>(Operation.class);

    IoLogs(Plan.Assignment work) throws IOException {
        options = work.job().reporting();
        for (Map.Entry<Reporting.Log, String> log : options.logs().entrySet()) {
            Path file = Path.of(
                    log.getValue() + "_" + log.getKey().name().toLowerCase(Locale.ROOT) + "." + work.number() + ".log");
            try {
                files.put(log.getKey(), Files.newBufferedWriter(file));
            } catch (IOException e) {
                close();
                throw new IOException("cannot write " + file + ": check its folder and your rights", e);
            }
        }
    }

    /** @param elapsed when the request ended, in nanoseconds since the measuring began */
    void record(Load.Next request, long elapsed, long totalNanos, long submitNanos) throws IOException {
        if (files.isEmpty() || request.operation() == Operation.SYNC) {
            return;
        }
        Window window = windows.computeIfAbsent(request.operation(), unused -> new Window());
        window.requests++;
        window.bytes += request.length();
        window.totalNanos += totalNanos;
        window.submitNanos += submitNanos;
        if (elapsed - window.start >= options.logWindow().toNanos()) {
            write(window, request, elapsed);
            Window next = new Window();
            next.start = elapsed;
            windows.put(request.operation(), next);
        }
    }

    private void write(Window window, Load.Next last, long elapsed) throws IOException {
        boolean averaged = !options.logWindow().isZero();
        double seconds = Math.max(1, averaged ? elapsed - window.start : window.totalNanos) / NANOS_PER_SECOND;
        // The columns after the value: the direction, the size, the offset if it is wanted, and the priority.
        String rest = ", " + Operation.WITH_RANGE.indexOf(last.operation()) + ", " + (averaged ? 0 : last.length())
                + (options.logOffsets() ? ", " + (averaged ? 0 : last.offset()) : "") + ", 0\n";
        for (Map.Entry<Reporting.Log, BufferedWriter> file : files.entrySet()) {
            long value =
                    switch (file.getKey()) {
                        case LAT -> window.totalNanos / window.requests;
                        case CLAT -> (window.totalNanos - window.submitNanos) / window.requests;
                        case SLAT -> window.submitNanos / window.requests;
                        case BW -> Math.round(window.bytes / KIB / seconds);
                        case IOPS -> averaged ? Math.round(window.requests / seconds) : 1;
                    };
            file.getValue().write(TimeUnit.NANOSECONDS.toMillis(elapsed) + ", " + value + rest);
        }
    }

    @Override
    public void close() throws IOException {
        Closeables.closeAll(List.copyOf(files.values()));
    }
}
