package io.blocklane.internal.cli.bench;

/** How much of a job's time, bytes and requests is used up. Whichever runs out first ends the job. */
final class Budget {
    private final double nanos;
    private final double bytes;
    private final double requests;
    private long spentBytes;
    private long spentRequests;

    Budget(Job.Length length, long rangeBytes) {
        nanos = orUnlimited((double) length.runtime().toNanos());
        bytes = orUnlimited(
                length.timeBased()
                        ? 0
                        : (double) length.loops() * (length.ioSize() == 0 ? rangeBytes : length.ioSize()));
        requests = orUnlimited((double) length.loops() * length.requests());
    }

    private static double orUnlimited(double limit) {
        return limit == 0 ? Double.POSITIVE_INFINITY : limit;
    }

    void spend(Load.Next request) {
        spentBytes += request.length();
        spentRequests += request.operation() == Operation.SYNC ? 0 : 1;
    }

    /** Returns the fraction of the budget that is used, which reaches 1 when the job is over. */
    double used(long elapsedNanos) {
        return Math.max(elapsedNanos / nanos, Math.max(spentBytes / bytes, spentRequests / requests));
    }
}
