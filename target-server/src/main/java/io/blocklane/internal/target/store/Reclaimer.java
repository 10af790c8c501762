package io.blocklane.internal.target.store;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/** Gives back the slots of deleted volumes, a little at a time, by discarding them through the journal. */
final class Reclaimer {
    private static final int PAGES_PER_STEP = 64;

    private static final class Job {
        final StoredVolume volume;
        /** Once this is durable, the metadata lists every page of the volume. */
        final long checkpoint;

        long nextPage;

        Job(StoredVolume volume, long checkpoint) {
            this.volume = volume;
            this.checkpoint = checkpoint;
        }
    }

    private final StoreState state;
    private final Journal journal;
    private final Deque<Job> jobs = new ArrayDeque<>();
    private final List<StoredVolume> emptied = new ArrayList<>();

    Reclaimer(StoreState state, Journal journal) {
        this.state = state;
        this.journal = journal;
        state.volumes().deleted().forEach(this::add);
    }

    void add(StoredVolume deleted) {
        jobs.add(new Job(deleted, state.clock().next()));
    }

    boolean needsCheckpoint() {
        Job last = jobs.peekLast();
        return !emptied.isEmpty()
                || (last != null && last.checkpoint == state.clock().next());
    }

    /** Returns whether there was anything to do. */
    boolean step() throws IOException {
        Job job = jobs.peek();
        if (job == null || !state.clock().isDurable(job.checkpoint)) {
            return false;
        }
        long end = MapPage.indexOf(Block.containing(job.volume.spec().size())) + 1;
        long page = job.nextPage < end ? state.map().nextStoredPage(job.volume, job.nextPage, end) : end;
        if (page == end) {
            emptied.add(jobs.remove().volume);
            return true;
        }
        journal.beginChange();
        journal.stageHole(job.volume, page * MapPage.ENTRIES, PAGES_PER_STEP * MapPage.ENTRIES);
        journal.commit();
        job.nextPage = page + PAGES_PER_STEP;
        return true;
    }

    void purgeEmptied(Changes checkpoint) {
        emptied.forEach(volume -> state.volumes().purge(volume, checkpoint));
        emptied.clear();
    }
}
