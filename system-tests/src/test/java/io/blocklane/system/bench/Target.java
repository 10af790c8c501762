package io.blocklane.system.bench;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.DoubleSupplier;

/**
 * A disk that is being compared.
 *
 * @param address a URI or, for fio, a block device
 * @param cpuSeconds how much CPU has gone into serving it so far; NaN if that is not known
 */
record Target(String name, String address, DoubleSupplier cpuSeconds) {
    private static final double TICKS_PER_SECOND = 100;

    /** In proc(5): user, nice, system, irq and softirq. */
    private static final List<Integer> BUSY_TICKS = List.of(1, 2, 3, 6, 7);

    /** cutime and cstime. */
    private static final List<Integer> CHILDREN_TICKS = List.of(15, 16);

    static Target ofProcess(String name, String address, long pid) {
        return new Target(
                name, address, () -> cpuSecondsOf(ProcessHandle.of(pid).orElseThrow()));
    }

    static Target elsewhere(String name, String address) {
        return new Target(name, address, () -> Double.NaN);
    }

    /** The kernel's targets, initiators and Soft-RoCE share their threads, so this counts the whole machine but the client. */
    static Target ofWholeMachine(String name, String address) {
        return new Target(
                name,
                address,
                () -> (sumOfFields("/proc/stat", BUSY_TICKS) - sumOfFields("/proc/self/stat", CHILDREN_TICKS))
                        / TICKS_PER_SECOND);
    }

    private static long sumOfFields(String file, List<Integer> fields) {
        try {
            String[] words = Files.readString(Path.of(file)).split("\\s+", -1);
            return fields.stream()
                    .mapToLong(field -> Long.parseLong(words[field]))
                    .sum();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static double cpuSecondsOf(ProcessHandle process) {
        return process.info().totalCpuDuration().orElseThrow().toMillis() / 1e3;
    }
}
