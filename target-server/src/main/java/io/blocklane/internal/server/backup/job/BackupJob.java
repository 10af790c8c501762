package io.blocklane.internal.server.backup.job;

import io.blocklane.internal.server.backup.repository.Pace;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.common.SystemClock;
import io.blocklane.internal.server.copy.CopyMeter;
import java.io.InterruptedIOException;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** One backup or restore, while it runs and for some time after. One thread does the work, and any thread may ask or cancel. */
public final class BackupJob implements Pace {
    public enum Kind {
        BACKUP,
        RESTORE
    }

    /** What the job does, for listings. */
    public record Subject(Kind kind, String volume, String snapshot, String url, long size) {}

    private final String id = Catalog.newId();
    private final Subject subject;
    private final CopyMeter meter;
    private final AtomicLong sent = new AtomicLong();
    private final CompletableFuture<Optional<String>> failure = new CompletableFuture<>();
    private volatile long position;
    private volatile @Nullable String cancellation;

    BackupJob(Subject subject, long rate) {
        this.subject = subject;
        meter = new CopyMeter(SystemClock.INSTANCE, () -> rate);
    }

    public String id() {
        return id;
    }

    public Subject subject() {
        return subject;
    }

    /** The offset that the job has reached in the layer that it is working on. */
    public long position() {
        return position;
    }

    /** The data that it has moved, before compression. */
    public long movedBytes() {
        return meter.progress().bytes();
    }

    /** The size of the parts that it has uploaded. */
    public long sentBytes() {
        return sent.get();
    }

    public boolean hasEnded() {
        return failure.isDone();
    }

    /** Empty while the job runs, and after a success. */
    public Optional<String> failure() {
        return failure.getNow(Optional.empty());
    }

    /** The job ends at its next step. A request that is under way is not interrupted. */
    public void cancel(String reason) {
        cancellation = reason;
    }

    @Override
    public void moved(int bytes, long reached) throws InterruptedIOException {
        position = reached;
        if (bytes > 0) {
            meter.advance(bytes);
        }
        requireNotCancelled();
    }

    @Override
    public void sent(int bytes) {
        sent.addAndGet(bytes);
    }

    void requireNotCancelled() throws InterruptedIOException {
        String reason = cancellation;
        if (reason != null) {
            throw new InterruptedIOException(reason);
        }
    }

    CompletableFuture<Optional<String>> outcome() {
        return failure;
    }
}
