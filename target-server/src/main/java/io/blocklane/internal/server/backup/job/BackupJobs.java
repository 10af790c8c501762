package io.blocklane.internal.server.backup.job;

import io.blocklane.internal.server.backup.BackupHeader;
import io.blocklane.internal.server.backup.Backups;
import io.blocklane.internal.server.backup.repository.ChainReader;
import io.blocklane.internal.server.backup.repository.Repository;
import io.blocklane.internal.server.catalog.BackupTarget;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.Names;
import io.blocklane.internal.server.catalog.Placement;
import io.blocklane.internal.server.catalog.Schedule;
import io.blocklane.internal.server.catalog.VolumeChanges;
import io.blocklane.internal.server.catalog.VolumeEntry;
import java.io.Closeable;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs this server's backups to repositories and restores from them, each on a thread of its own, and remembers the last ones. */
public final class BackupJobs implements Closeable {
    private static final Logger LOG = LoggerFactory.getLogger(BackupJobs.class);

    /** Each job holds a few parts in memory. The schedules' one job counts, but is never refused. */
    private static final int MAX_RUNNING = 4;

    private static final int MAX_REMEMBERED = 100;

    /** How long a stop waits for jobs whose S3 server does not answer. Such a job ends before it next uses the store. */
    private static final Duration STOP_PATIENCE = Duration.ofSeconds(5);

    private interface Work {
        void run(BackupJob job) throws IOException;
    }

    private final Catalog catalog;
    private final Backups backups;
    private final BackupOptions options;
    private final InstantSource clock;
    private final List<BackupJob> jobs = new ArrayList<>();

    /** The last job that was started for each folder of a repository. The next one waits for it, instead of fencing it. */
    private final Map<List<String>, BackupJob> lastWriters = new HashMap<>();

    private boolean closed;

    public BackupJobs(Catalog catalog, Backups backups, BackupOptions options, InstantSource clock) {
        this.catalog = catalog;
        this.backups = backups;
        this.options = options;
        this.clock = clock;
    }

    /** Throws unless backups can be written to the repository. It creates the repository if there is none. */
    public void check(BackupTarget target) throws IOException {
        Repository.openOrCreate(target, options.timeout()).close();
    }

    /**
     * Starts a backup that an administrator has asked for.
     *
     * @param name a snapshot, or a volume. A volume gets a snapshot, which stays until a later backup has no more use for it
     * @param rate in bytes a second, or null for the server's default
     */
    public BackupJob startBackup(String name, BackupTarget target, @Nullable Long rate, boolean full)
            throws IOException {
        VolumeEntry entry = catalog.state().withContent(name);
        requireRoom();
        check(target);
        if (!entry.isSnapshot()) {
            VolumeChanges.Snapshot change = VolumeChanges.Snapshot.automatic(
                    catalog.state(), List.of(entry), "backup", clock.instant(), VolumeEntry.MADE_FOR_BACKUP);
            catalog.apply(change);
            entry = catalog.state().snapshot(change.wwids().firstKey());
        }
        return startBackup(entry, target, Objects.requireNonNullElse(rate, options.rate()), full, null);
    }

    /** Runs a schedule's backup to its end. Returns why it has failed, if it has. */
    public Optional<String> runBackup(VolumeEntry snapshot, BackupTarget target, Schedule schedule) throws IOException {
        return startBackup(snapshot, target, options.rate(), false, schedule)
                .outcome()
                .join();
    }

    private synchronized BackupJob startBackup(
            VolumeEntry snapshot, BackupTarget target, long rate, boolean full, @Nullable Schedule schedule)
            throws IOException {
        String wwid = catalog.state()
                .volume(catalog.state().requireWwid(snapshot.wwid()).volumeName())
                .wwid();
        List<String> folder = List.of(target.url(), wwid);
        lastWriters.values().removeIf(BackupJob::hasEnded);
        BackupJob previous = lastWriters.get(folder);
        BackupJob started = start(
                new BackupJob.Subject(
                        BackupJob.Kind.BACKUP,
                        snapshot.volumeName(),
                        snapshot.name().split("@", 2)[1],
                        target.url(),
                        snapshot.spec().size()),
                rate,
                job -> {
                    if (previous != null) {
                        previous.outcome().join();
                    }
                    job.requireNotCancelled();
                    try (Repository repository = Repository.openOrCreate(target, options.timeout())) {
                        new VolumeBackup(catalog, backups, repository, job, wwid, schedule, clock)
                                .run(snapshot.wwid(), full);
                    }
                });
        lastWriters.put(folder, started);
        return started;
    }

    /**
     * Starts a restore. The volume is created or changed only once all of the content has arrived.
     *
     * @param from see {@link Repository#find}; null for the newest backup that suits the volume's name
     * @param rate in bytes a second, or null for no limit
     */
    public BackupJob startRestore(
            String volume,
            BackupTarget target,
            @Nullable String from,
            boolean force,
            Placement placement,
            @Nullable Long rate)
            throws IOException {
        String name = Names.check("volume", volume);
        requireRoom();
        Repository repository = Repository.open(target, options.timeout());
        try {
            Repository.Found found = from == null ? repository.findForRestoreOf(name) : repository.find(from);
            BackupHeader header = found.backup().header();
            backups.check(name, header, force, placement);
            return start(
                    new BackupJob.Subject(
                            BackupJob.Kind.RESTORE,
                            name,
                            found.backup().snapshot().name(),
                            target.url(),
                            header.size()),
                    Objects.requireNonNullElse(rate, Long.MAX_VALUE),
                    job -> {
                        try (repository) {
                            backups.restore(name, header, force, placement, new ChainReader(found, job));
                        }
                    });
        } catch (IOException | RuntimeException e) {
            repository.close();
            throw e;
        }
    }

    private synchronized void requireRoom() {
        if (jobs.stream().filter(job -> !job.hasEnded()).count() >= MAX_RUNNING) {
            throw CatalogException.conflict(
                    "at most " + MAX_RUNNING + " backups and restores run at once: see `blocklane backup jobs`");
        }
    }

    private synchronized BackupJob start(BackupJob.Subject subject, long rate, Work work) throws IOException {
        if (closed) {
            throw new InterruptedIOException("the server is stopping");
        }
        if (jobs.size() >= MAX_REMEMBERED) {
            jobs.stream().filter(BackupJob::hasEnded).findFirst().ifPresent(jobs::remove);
        }
        BackupJob job = new BackupJob(subject, rate);
        jobs.add(job);
        Thread thread = new Thread(() -> run(job, work), "backup");
        thread.setDaemon(true);
        thread.start();
        return job;
    }

    private static void run(BackupJob job, Work work) {
        Optional<String> failure = Optional.of("the server hit a bug: see its log");
        try {
            work.run(job);
            failure = Optional.empty();
        } catch (IOException | CatalogException e) {
            failure = Optional.of(Names.plain(String.valueOf(e.getMessage())));
            LOG.warn(
                    "The {} of {} has failed: {}",
                    Names.fold(job.subject().kind().name()),
                    job.subject().volume(),
                    failure.get());
        } catch (RuntimeException | LinkageError e) {
            LOG.error("A backup or a restore hit a bug", e);
        } finally {
            job.outcome().complete(failure);
        }
    }

    /** Oldest first. */
    public synchronized List<BackupJob> list() {
        return List.copyOf(jobs);
    }

    public BackupJob find(String id) {
        return list().stream()
                .filter(job -> job.id().equals(id))
                .findAny()
                .orElseThrow(() -> CatalogException.notFound("this server has no job " + Names.quote(id)
                        + ", perhaps because it has restarted: see `blocklane backup jobs`"));
    }

    @Override
    public void close() {
        synchronized (this) {
            closed = true;
        }
        list().forEach(job -> job.cancel("the server is stopping"));
        CompletableFuture.allOf(list().stream().map(BackupJob::outcome).toArray(CompletableFuture<?>[]::new))
                .completeOnTimeout(null, STOP_PATIENCE.toSeconds(), TimeUnit.SECONDS)
                .join();
        // This releases whoever waits for a job that is stuck.
        list().forEach(job -> job.outcome().complete(Optional.of("the server is stopping")));
    }
}
