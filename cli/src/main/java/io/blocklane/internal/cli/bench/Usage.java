package io.blocklane.internal.cli.bench;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;

/**
 * The resource usage of a worker's thread. The thread does its own I/O, so this is the cost of the load. Times are in
 * nanoseconds.
 */
record Usage(long wall, long user, long system, long contextSwitches, long majorFaults, long minorFaults) {
    static final Usage NONE = new Usage(0, 0, 0, 0, 0, 0);

    private static final Pattern SWITCHES = Pattern.compile("ctxt_switches:\\s*(\\d+)");
    // The fields of proc_pid_stat(5), counted from the one after the thread's name.
    private static final int MINOR_FAULTS = 7;
    private static final int MAJOR_FAULTS = 9;

    static Usage ofThisThread() throws IOException {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        String stat = Files.readString(Path.of("/proc/thread-self/stat"));
        String[] fields = stat.substring(stat.lastIndexOf(')') + 1).strip().split(" ", -1);
        long user = threads.getCurrentThreadUserTime();
        return new Usage(
                System.nanoTime(),
                user,
                threads.getCurrentThreadCpuTime() - user,
                SWITCHES.matcher(Files.readString(Path.of("/proc/thread-self/status")))
                        .results()
                        .mapToLong(found -> Long.parseLong(found.group(1)))
                        .sum(),
                Long.parseLong(fields[MAJOR_FAULTS]),
                Long.parseLong(fields[MINOR_FAULTS]));
    }

    /** Adds another thread's usage or, with a factor of -1, subtracts an earlier reading. */
    Usage plus(int factor, Usage other) {
        return new Usage(
                wall + factor * other.wall,
                user + factor * other.user,
                system + factor * other.system,
                contextSwitches + factor * other.contextSwitches,
                majorFaults + factor * other.majorFaults,
                minorFaults + factor * other.minorFaults);
    }

    /** User time is counted in whole clock ticks, so the derived system time can be negative. That counts as 0. */
    double percent(long nanos) {
        return wall == 0 ? 0 : (double) Values.PERCENT * Math.max(0, nanos) / wall;
    }
}
