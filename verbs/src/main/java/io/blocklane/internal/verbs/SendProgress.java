package io.blocklane.internal.verbs;

/**
 * Works out, from the completions that a device reports, how far a send queue has got. Requests are numbered from 1.
 *
 * <p>The verbs specifications have a send queue complete in order, but Linux's software iWARP (siw) does not. It
 * completes a SEND or a WRITE as soon as TCP has taken it, even while an earlier READ still waits for its data. Only
 * READs complete in order among themselves. So every READ is signalled, and no completion covers an unfinished one.
 */
public final class SendProgress {
    private final boolean iwarp;
    /** A ring buffer of the request numbers of the unfinished READs. */
    private final long[] reads;

    private long readsQueued;
    private long readsFinished;
    private long lastFinishedRead;
    private long queued;
    private long highestReported;

    public SendProgress(int depth, boolean iwarp) {
        this.iwarp = iwarp;
        reads = new long[depth];
    }

    /** Counts a new request, and returns its number. The caller must post every READ as signalled. */
    public long add(boolean read) {
        if (room() == 0) {
            throw new IllegalStateException("the send queue is full");
        }
        queued++;
        if (read) {
            reads[(int) (readsQueued++ % reads.length)] = queued;
        }
        return queued;
    }

    public void onCompletion(long request) {
        highestReported = Math.max(highestReported, request);
        if (request == oldestUnfinishedRead()) {
            lastFinishedRead = request;
            readsFinished++;
        }
    }

    private long oldestUnfinishedRead() {
        return readsFinished == readsQueued ? Long.MAX_VALUE : reads[(int) (readsFinished % reads.length)];
    }

    public int room() {
        return reads.length - (int) (queued - completed());
    }

    public long queued() {
        return queued;
    }

    /** See {@link QueuePair#completed}. */
    public long completed() {
        return Math.min(highestReported, oldestUnfinishedRead() - 1);
    }

    /** See {@link QueuePair#delivered}. On iWARP only the answer to a READ comes from the peer (RFC 5040, 5.5). */
    public long delivered() {
        return iwarp ? lastFinishedRead : completed();
    }
}
