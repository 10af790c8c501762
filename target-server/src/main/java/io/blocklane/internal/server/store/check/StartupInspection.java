package io.blocklane.internal.server.store.check;

import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.device.Devices;
import io.blocklane.internal.server.store.device.SlotDevice;
import io.blocklane.internal.server.store.device.SlotFiles;
import io.blocklane.internal.server.store.device.StoreDamagedException;
import io.blocklane.internal.server.store.device.Watermark;
import io.blocklane.internal.server.store.device.WatermarkFile;
import io.blocklane.internal.server.store.journal.JournalLog;
import io.blocklane.internal.server.store.journal.JournalReader;
import io.blocklane.internal.server.store.journal.JournalRecord;
import io.blocklane.internal.server.store.metadata.Keys;
import io.blocklane.internal.server.store.metadata.Metadata;
import io.blocklane.internal.server.store.metadata.VersionedMetadata;
import io.blocklane.internal.server.store.space.FreeSpaceAudit;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * Cross-checks the parts of a store before recovery, without changing them. The metadata and the journal must reach the
 * watermark in the watermark file, and the journal also the watermark in the metadata. The slot files must be as long
 * as the metadata and the journal imply.
 */
public final class StartupInspection {
    private final Metadata metadata;
    private final Devices devices;
    private final boolean complete;
    private final List<String> losses = new ArrayList<>();
    private final SortedMap<Integer, Long> slotsExpected = new TreeMap<>();

    private final SortedSet<Long> loggedVolumes = new TreeSet<>();
    private Watermark watermark;
    private long lastLogged;

    /**
     * @param complete false for a store that is new or of format 1, and so may have no watermark yet
     * @param freshIdentity the id that such a store is given
     */
    public StartupInspection(Metadata metadata, Devices devices, boolean complete, long freshIdentity)
            throws IOException {
        this.metadata = metadata;
        this.devices = devices;
        this.complete = complete;
        watermark = new Watermark(freshIdentity, 0, 0, 0);
        boolean metadataIsCurrent = inspectMetadata();
        findMissingJournalFiles();
        // Metadata that has lost writes cannot be trusted to say where the journal starts.
        if (metadataIsCurrent) {
            inspectJournal();
        }
        inspectSlots();
    }

    /** The losses found. Each message names a file, and says what is lost with it. */
    List<String> losses() {
        return losses;
    }

    /** For each slot file, the least length in slots that it is known to have had on disk. */
    public SortedMap<Integer, Long> slotsExpected() {
        return slotsExpected;
    }

    /** Returns the watermark that recovery may rely on, or throws if anything is lost. */
    public Watermark requireIntact() throws StoreDamagedException {
        if (!losses.isEmpty()) {
            throw new StoreDamagedException(String.join("; ", losses));
        }
        return watermark;
    }

    /** Returns false if the metadata has lost writes, or is another store's. */
    private boolean inspectMetadata() throws IOException {
        List<Watermark> versions = VersionedMetadata.versionsIn(metadata);
        long version =
                versions.isEmpty() ? 0 : versions.get(versions.size() - 1).metadataVersion();
        Optional<Watermark> filed = WatermarkFile.read(devices.watermark());
        watermark = versions.stream().reduce(Watermark::max).or(() -> filed).orElse(watermark);
        String file = devices.watermark().nameOf(0);
        if (filed.isEmpty() && complete) {
            losses.add(file + " is missing or corrupt, so there is no telling whether the other files are current");
        } else if (filed.isPresent() && filed.get().store() != watermark.store()) {
            losses.add(file + " and " + metadata.location() + " belong to different stores");
            return false;
        }
        watermark = filed.map(watermark::max).orElse(watermark);
        int earlierLosses = losses.size();
        String what = version == 0
                ? ": every volume may be lost"
                : ": volumes, snapshots, catalog changes and writes from that time are lost";
        if (versions.size() > 1 || (version > 0 && metadata.get(Keys.of(Keys.IDENTITY)) == null)) {
            losses.add("a write-ahead log (*.log) or the MANIFEST in " + metadata.location()
                    + " has lost changes from before version " + version + what);
        } else if (version < watermark.metadataVersion()) {
            losses.add("the write-ahead log (*.log) or the MANIFEST in " + metadata.location() + " ends at version "
                    + version + ", but version " + watermark.metadataVersion() + " was on disk" + what);
        }
        // The store's user needs the records at once, so read them now: damage to them should fail the open.
        metadata.scan(Keys.of(Keys.RECORD), Keys.end(Keys.RECORD), (key, value) -> true);
        return losses.size() == earlierLosses;
    }

    private void findMissingJournalFiles() throws IOException {
        SlotDevice journal = devices.journal();
        for (int file = 0; complete && file < JournalLog.FILES; file++) {
            if (journal.length(file).isEmpty()) {
                losses.add(
                        journal.nameOf(file) + " is missing, with any writes since the last checkpoint that it held");
            }
        }
    }

    private void inspectJournal() throws IOException {
        lastLogged = metadata.getNumber(Keys.of(Keys.CHECKPOINT));
        long firstFrame = metadata.getNumber(Keys.of(Keys.FIRST_FRAME));
        JournalReader reader = new JournalReader(devices.journal());
        try {
            reader.read(firstFrame, frame -> frame.forEachRecord(this::note));
        } catch (IOException e) {
            losses.add(e.getMessage() + ", so writes since the last checkpoint are lost");
        }
        if (lastLogged < watermark.logged()) {
            losses.add(reader.describeEnd() + ": it ends with change " + lastLogged + ", but change "
                    + watermark.logged() + " was on disk, and the acknowledged writes between them are lost");
        }
        for (long id : loggedVolumes) {
            if (metadata.get(Keys.of(Keys.VOLUME, id)) == null) {
                losses.add("the write-ahead log (*.log) in " + metadata.location() + " has lost volume " + id);
            }
        }
    }

    private void note(JournalRecord record) {
        lastLogged = Math.max(lastLogged, record.sequence());
        loggedVolumes.add(record.volume());
        if (record.kind() != JournalRecord.Kind.HOLE && record.sequence() <= watermark.durableSequence()) {
            expectSlot(record.firstSlot() + record.count() - 1);
        }
    }

    private void expectSlot(long slot) {
        slotsExpected.merge(SlotFiles.fileOf(slot), slot % SlotFiles.SLOTS_PER_FILE + 1, Math::max);
    }

    /** Checks the lengths of the slot files, which never shrink. Their content is checked later, as blocks are read. */
    private void inspectSlots() throws IOException {
        FreeSpaceAudit.lastOwnedSlots(metadata).forEach(this::expectSlot);
        for (int file : slotsExpected.keySet()) {
            long expected = slotsExpected.getOrDefault(file, 0L);
            long found = devices.slots().length(file).orElse(0);
            String name = devices.slots().nameOf(file);
            if (found == 0) {
                losses.add(name + " is missing or empty: every block that was stored in it is lost");
            } else if (found < expected) {
                losses.add(name + " has " + found * Block.SIZE + " bytes, but had " + expected * Block.SIZE
                        + ": the blocks that were stored in the rest are lost");
            }
        }
    }
}
