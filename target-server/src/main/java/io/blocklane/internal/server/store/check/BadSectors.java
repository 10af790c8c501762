package io.blocklane.internal.server.store.check;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.device.Devices;
import io.blocklane.internal.server.store.device.SlotDevice;
import io.blocklane.internal.server.store.device.StoreDamagedException;
import io.blocklane.internal.server.store.journal.JournalLog;
import io.blocklane.internal.server.store.journal.JournalReader;
import io.blocklane.internal.server.store.journal.JournalRecord;
import io.blocklane.internal.server.store.metadata.Keys;
import io.blocklane.internal.server.store.metadata.Metadata;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Deals with the unreadable blocks that would stop crash recovery: those of the journal, and those of payload that was
 * never synced, which recovery has to verify. Accepting a loss overwrites them with zeros, because a drive replaces a
 * bad sector when it is written. Recovery then finds ordinary damage there, which it can handle.
 */
public final class BadSectors {
    private static final Logger LOG = LoggerFactory.getLogger(BadSectors.class);

    /** A block is given up only after this many failed reads, because an error may be transient. */
    private static final int READ_ATTEMPTS = 3;

    private record Run(long firstSlot, int count) {}

    private final Devices devices;
    private final BufferSlice block = BufferSlice.allocate(Block.SIZE);
    private final BufferSlice zeros = BufferSlice.allocate(Block.SIZE);
    private long durableSequence;

    public BadSectors(Devices devices) {
        this.devices = devices;
    }

    public static StoreDamagedException lossOfUnsyncedPayload(IOException cause) {
        return new StoreDamagedException(
                cause.getMessage() + ", so a write from the last seconds before the crash is lost", cause);
    }

    public void requireReadableUnsyncedPayload(Metadata metadata) throws IOException {
        for (Run run : unsyncedPayload(metadata)) {
            try {
                for (int i = 0; i < run.count(); i++) {
                    devices.slots().read(run.firstSlot() + i, 1, block, 0);
                }
            } catch (IOException e) {
                throw lossOfUnsyncedPayload(e);
            }
        }
    }

    void overwriteInJournal() throws IOException {
        SlotDevice journal = devices.journal();
        for (int file = 0; file < JournalLog.FILES; file++) {
            overwriteUnreadable(
                    journal, JournalLog.slot(file, 0), journal.length(file).orElse(0));
        }
        journal.sync();
    }

    /** The caller syncs the slots. */
    void overwriteInUnsyncedPayload(Metadata metadata) throws IOException {
        for (Run run : unsyncedPayload(metadata)) {
            overwriteUnreadable(devices.slots(), run.firstSlot(), run.count());
        }
    }

    /** Copies a slot. The copy of an unreadable slot is zeros, and so fails its checksum. */
    void copySlot(long from, long to) throws IOException {
        devices.slots().write(to, 1, tryRead(devices.slots(), from) ? block : zeros, 0);
    }

    private void overwriteUnreadable(SlotDevice device, long first, long count) throws IOException {
        for (long slot = first; slot < first + count; slot++) {
            if (!tryRead(device, slot)) {
                device.write(slot, 1, zeros, 0);
            }
        }
    }

    private boolean tryRead(SlotDevice device, long slot) {
        for (int attempt = 1; attempt <= READ_ATTEMPTS; attempt++) {
            try {
                device.read(slot, 1, block, 0);
                return true;
            } catch (IOException e) {
                LOG.warn("Attempt {} of {} has failed: {}", attempt, READ_ATTEMPTS, e.getMessage());
            }
        }
        return false;
    }

    private List<Run> unsyncedPayload(Metadata metadata) throws IOException {
        long first = metadata.getNumber(Keys.of(Keys.FIRST_FRAME));
        JournalReader journal = new JournalReader(devices.journal());
        durableSequence = 0;
        journal.read(first, frame -> durableSequence = Math.max(durableSequence, frame.durableSequence()));
        List<Run> runs = new ArrayList<>();
        journal.read(
                first,
                frame -> frame.forEachRecord(record -> {
                    if (record.kind() == JournalRecord.Kind.STORED && record.sequence() > durableSequence) {
                        runs.add(new Run(record.firstSlot(), record.count()));
                    }
                }));
        return runs;
    }
}
