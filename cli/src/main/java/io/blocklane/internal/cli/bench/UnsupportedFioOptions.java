package io.blocklane.internal.cli.bench;

import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * The fio options that bench does not implement. Such an option is ignored only if the load is the same without it, and
 * is refused otherwise.
 */
final class UnsupportedFioOptions {
    /** Options about files, the kernel, the machine, or what fio itself measures and prints. */
    private static final Pattern MEANINGLESS = Pattern.compile(String.join(
            "|",
            "direct|buffered|invalidate|fadvise_hint|fallocate|pre_read|overwrite|fill_device|fill_fs|ioscheduler",
            "directory|filename_format|unique_filename|nr_?files|openfiles|file_service_type|lockfile|unlink",
            "allow_file_create|allow_mounted_write|create_(serialize|on_open|fsync)",
            "threads?|description|nice|cpumask|cpus_allowed(_policy)?|numa_\\w+|io_submit_mode|kb_base|clocksource",
            "hipri|fixedbufs|registerfiles|sqthread_poll(_cpu)?|nonvectored|userspace_reap|iodepth_batch_complete_max",
            "refill_buffers|scramble_buffers|random_generator|softrandommap|allrandrepeat|rate_cycle",
            "verify_(fatal|state_save|dump|async|backlog|backlog_batch|interval|pattern)",
            "gtod_reduce|disable_(lat|clat|slat|bw|bw_measurement)|[cs]?lat_percentiles|disk_util|log_prio|per_job_logs",
            "eta(_newline|_interval)?|exitall_on_error|error_dump"));

    /** The engines that only differ in how they pass a read or a write to a disk. */
    private static final Pattern BLOCK_ENGINES = Pattern.compile(
            "p?v?sync2?|libaio|io_uring(_cmd)?|posixaio|solarisaio|windowsaio|mmap|splice|sg|(cpp_)?null|libiscsi|nbd|rbd|libblkio|xnvme");

    /** Options that tell such an engine where its disk is. The URI replaces them. */
    private static final Pattern ENGINE_ADDRESSES =
            Pattern.compile("uri|pool|rbdname|clientname|libblkio_\\w+|xnvme_\\w+|cmd_type");

    private record Refusal(String names, String reason) {}

    private static final List<Refusal> REFUSALS = List.of(
            new Refusal(
                    "zone(size|capacity|range|skip|mode)|zone_reset_\\w+|(job_)?max_open_zones|read_beyond_wp",
                    "bench has no zones"),
            new Refusal(
                    "fdp\\w*|pi_\\w+|apptag\\w*|md_per_io_size|num_range|(sg_)?write_mode|(read|write)fua|atomic",
                    "bench sends only plain reads, writes, discards and flushes"),
            new Refusal("cmdprio\\w*|prio(class|hint)?", "the kernel's I/O priorities do not reach a target; see lane"),
            new Refusal(
                    "steadystate\\w*|ss(_\\w+)?|latency_(target|window|percentile|run)",
                    "bench does not steer a run by its results"),
            new Refusal("flow(_\\w+)?", "bench does not couple the rates of jobs; see rate_iops"),
            new Refusal("dedupe_\\w+", "bench writes no duplicate blocks"),
            new Refusal("continue_on_error|ignore_error", "bench stops at the first error"),
            new Refusal("exec_p(re|ost)run", "bench runs no programs"));

    private UnsupportedFioOptions() {}

    static boolean isIgnored(String name, String value) {
        String folded = value.strip().toLowerCase(Locale.ROOT);
        return switch (JobKey.fold(name)) {
            case "ioengine" -> BLOCK_ENGINES.matcher(folded).matches();
            case "zonemode", "continue_on_error" -> folded.matches("none|0");
            default ->
                MEANINGLESS.matcher(JobKey.fold(name)).matches()
                        || ENGINE_ADDRESSES.matcher(JobKey.fold(name)).matches();
        };
    }

    /** Returns why an option that is not ignored cannot apply, or empty if the option is unknown. */
    static Optional<String> refusal(String name) {
        return JobKey.fold(name).equals("ioengine")
                ? Optional.of("that engine does not do plain I/O on a disk")
                : REFUSALS.stream()
                        .filter(refusal -> JobKey.fold(name).matches(refusal.names()))
                        .map(Refusal::reason)
                        .findFirst();
    }
}
