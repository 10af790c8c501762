package io.blocklane.internal.proto;

import java.util.Optional;

/** The rate caps that a volume may have. With lower ones, a host's queued commands would time out. */
public final class CapRule {
    private static final long MIN_IOPS = 10;
    private static final long MIN_BANDWIDTH = 1 << 20;

    private CapRule() {}

    /** Why these caps are refused. The bandwidth is in bytes a second. */
    public static Optional<String> objection(long iops, long bandwidth) {
        return (iops != 0 && iops < MIN_IOPS) || (bandwidth != 0 && bandwidth < MIN_BANDWIDTH)
                ? Optional.of("a cap is 0 for none, or else at least " + MIN_IOPS + " IOPS or 1 MiB a second")
                : Optional.empty();
    }
}
