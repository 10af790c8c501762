package io.blocklane.internal.server.store;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.store.check.BadSectors;
import io.blocklane.internal.server.store.device.SlotDevice;
import io.blocklane.internal.server.store.journal.JournalReader;
import io.blocklane.internal.server.store.journal.JournalRecord;
import io.blocklane.internal.server.store.map.MapPage;
import io.blocklane.internal.server.store.metadata.Keys;
import io.blocklane.internal.server.store.metadata.Metadata;
import io.blocklane.internal.server.store.snapshot.StoredVolume;
import io.blocklane.internal.server.volume.Volume;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Crash recovery: replays the journal on top of the last checkpoint. Records up to the durable sequence are trusted. A
 * later record is kept only if it is a hole, carries its payload, or matches the content of its slots. Recovery ends by
 * writing a new checkpoint, because the next crash may come at once.
 */
final class Recovery {
    private static final Logger LOG = LoggerFactory.getLogger(Recovery.class);

    private static final int PAGES_PER_PREFETCH = 1024;

    private record Page(StoredVolume volume, long index) {}

    private final Set<Page> toPrefetch = new HashSet<>();
    private final Metadata metadata;
    private final SlotDevice slots;
    private final StoreState state;
    private final BufferSlice payload = BufferSlice.allocate(Volume.MAX_TRANSFER);
    private long durableSequence;
    private long lastSequence;
    private int kept;
    private int rejected;
    private int orphaned;

    private Recovery(Metadata metadata, SlotDevice slots, StoreState state) throws IOException {
        this.metadata = metadata;
        this.slots = slots;
        this.state = state;
        lastSequence = metadata.getNumber(Keys.of(Keys.CHECKPOINT));
    }

    /** Recovers {@code state}, and returns the last sequence number in use. */
    static long run(Metadata metadata, SlotDevice slots, SlotDevice journal, StoreState state, boolean migrating)
            throws IOException {
        return new Recovery(metadata, slots, state).run(new JournalReader(journal), migrating);
    }

    private long run(JournalReader journal, boolean migrating) throws IOException {
        long first = metadata.getNumber(Keys.of(Keys.FIRST_FRAME));
        durableSequence = state.watermark().current().durableSequence();
        journal.read(first, frame -> {
            durableSequence = Math.max(durableSequence, frame.durableSequence());
            frame.forEachRecord(this::prefetch);
        });
        // In format 1, the durable sequence may cover the number of a change that has no record. If a new change reused
        // that number, it would count as durable before its payload was synced.
        lastSequence = Math.max(lastSequence, durableSequence);
        journal.read(first, frame -> frame.forEachRecord(this::replay));
        if (kept + rejected > 0) {
            slots.sync();
            LOG.info(
                    "Recovered {} journal records, and dropped {} whose unflushed payload never reached the disk",
                    kept,
                    rejected);
        }
        if (orphaned > 0) {
            LOG.warn("Dropped {} journal records of volumes that the metadata has lost", orphaned);
        }
        if (migrating) {
            // A crash now would leave the directory marked as format 1, whose release would ignore later deltas.
            state.map().saveNextWithoutDeltas();
        }
        // Write a checkpoint even if the journal was empty: intact frames may lie behind a torn frame, and their frame
        // numbers must not be reused.
        metadata.write(state.buildCheckpoint(lastSequence).encode());
        metadata.sync();
        state.clock().finish();
        for (boolean more = true; more; ) {
            more = state.allocator().freeRetired(lastSequence);
        }
        return lastSequence;
    }

    /**
     * Has the record's map page loaded on another thread. The journal may touch hundreds of thousands of pages, and the
     * disk reads many at once far faster than one after the other.
     */
    private void prefetch(JournalRecord record) {
        StoredVolume volume = state.volumes().get(record.volume());
        if (volume != null && record.kind() != JournalRecord.Kind.HOLE) {
            toPrefetch.add(new Page(volume, MapPage.indexOf(record.firstBlock())));
        }
        if (toPrefetch.size() == PAGES_PER_PREFETCH) {
            List<Page> pages = List.copyOf(toPrefetch);
            toPrefetch.clear();
            state.jobs().read(() -> load(pages), () -> {});
        }
    }

    private void load(List<Page> pages) {
        try {
            for (Page page : pages) {
                var unused = state.map().page(page.volume(), page.index());
            }
        } catch (IOException e) {
            // Replay meets the same error, and reports it.
        }
    }

    private void replay(JournalRecord record) throws IOException {
        lastSequence = Math.max(lastSequence, record.sequence());
        StoredVolume volume = state.volumes().get(record.volume());
        if (volume == null) {
            // StartupInspection refuses a store that has lost a volume, so an admin has accepted this loss.
            orphaned++;
        } else if (record.sequence() <= durableSequence || restorePayload(record)) {
            // A record up to the durable sequence is not verified: its slots may hold a later record's payload by now.
            record.applyTo(state.map(), volume);
            kept++;
        } else {
            rejected++;
        }
    }

    private boolean restorePayload(JournalRecord record) throws IOException {
        switch (record.kind()) {
            case HOLE -> {
                return true;
            }
            case INLINE -> record.copyInlinePayload(payload);
            case STORED -> {
                try {
                    slots.read(record.firstSlot(), record.count(), payload, 0);
                } catch (IOException e) {
                    // The write may have been acknowledged, so dropping it is for an admin to decide.
                    throw BadSectors.lossOfUnsyncedPayload(e);
                }
                if (!record.matchesPayload(payload)) {
                    return false;
                }
            }
        }
        // Rewrite the payload even if it was just read from these slots. After a failed fsync, the page cache holds
        // pages that look clean but never reached the disk.
        slots.write(record.firstSlot(), record.count(), payload, 0);
        return true;
    }
}
