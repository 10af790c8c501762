package io.blocklane.internal.api;

/** The settings with which Linux's initiators ride out a restart or a failover of the server. */
public final class LinuxSettings {
    /** How long a host queues I/O while the server is unreachable. This is the most that ib_srp allows by default. */
    public static final int QUEUE_IO_SECONDS = 600;

    /** With multipath, a host fails a path after this long. */
    public static final int FAILOVER_SECONDS = 5;

    public static final String MULTIPATH_FILE = "/etc/multipath/conf.d/blocklane.conf";

    /** The retries are counted in multipathd's path checks, which are as far apart as a failover is long. */
    public static final String MULTIPATH_CONF = """
            devices {
              device {
                vendor "BLKLANE"
                product "Blocklane volume"
                path_grouping_policy group_by_prio
                detect_prio yes
                path_checker tur
                failback immediate
                fast_io_fail_tmo %d
                no_path_retry %d
              }
            }
            """.formatted(FAILOVER_SECONDS, QUEUE_IO_SECONDS / FAILOVER_SECONDS);

    private LinuxSettings() {}
}
