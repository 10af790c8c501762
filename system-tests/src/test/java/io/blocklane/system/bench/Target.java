package io.blocklane.system.bench;

import io.blocklane.system.Shell;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.DoubleSupplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A disk that is being compared.
 *
 * @param address a URI or, for fio, a block device
 * @param cpuSeconds how much CPU has gone into serving it so far; NaN if that is not known
 * @param spinner the process of a target that polls without pause. It is stopped outside its own turns, or it would take
 *     a core from the other targets
 */
record Target(String name, String address, DoubleSupplier cpuSeconds, OptionalLong spinner) {
    private static final double TICKS_PER_SECOND = 100;

    /** In proc(5): user, nice, system, irq and softirq. */
    private static final List<Integer> BUSY_TICKS = List.of(1, 2, 3, 6, 7);

    /** cutime and cstime. */
    private static final List<Integer> CHILDREN_TICKS = List.of(15, 16);

    Target(String name, String address, DoubleSupplier cpuSeconds) {
        this(name, address, cpuSeconds, OptionalLong.empty());
    }

    /** Parses {@code URI}, or {@code URI@PID} for a target that polls without pause. */
    static Target ofArgument(String name, String argument) {
        Matcher withProcess = Pattern.compile("(.*)@(\\d+)").matcher(argument);
        if (!withProcess.matches()) {
            return elsewhere(name, argument);
        }
        long pid = Long.parseLong(withProcess.group(2));
        return new Target(
                name, withProcess.group(1), ofProcess(name, argument, pid).cpuSeconds(), OptionalLong.of(pid));
    }

    void resume() {
        spinner.ifPresent(pid -> Shell.run("kill -CONT $1", pid));
    }

    void pause() {
        spinner.ifPresent(pid -> Shell.run("kill -STOP $1", pid));
    }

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
