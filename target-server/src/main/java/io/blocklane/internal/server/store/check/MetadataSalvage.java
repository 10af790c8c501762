package io.blocklane.internal.server.store.check;

import io.blocklane.internal.server.store.device.Devices;
import io.blocklane.internal.server.store.journal.JournalReader;
import io.blocklane.internal.server.store.journal.JournalRecord;
import io.blocklane.internal.server.store.metadata.Keys;
import io.blocklane.internal.server.store.metadata.Metadata;
import io.blocklane.internal.server.store.metadata.MetadataBatch;
import io.blocklane.internal.server.store.snapshot.Layer;
import io.blocklane.internal.server.store.snapshot.StoredPage;
import io.blocklane.internal.server.store.snapshot.StoredVolume;
import io.blocklane.internal.server.store.snapshot.TreeSalvage;
import io.blocklane.internal.server.store.space.FreeSpaceBuilder;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/**
 * Rebuilds consistent metadata, in place, from the keys that were readable. It trusts the records and the map entries,
 * and recomputes the rest. A stale map entry points to a slot with other content, so reading it fails the checksum.
 */
public final class MetadataSalvage {
    /** New ids start this far above the highest known id, because the catalog may list ids whose data is lost. */
    private static final long ID_GAP = 1 << 24;

    private final Metadata metadata;
    private final Devices devices;
    private final FreeSpaceBuilder freeSpace = new FreeSpaceBuilder();
    private final SortedMap<Long, TreeSalvage> trees = new TreeMap<>();
    /** Slots that the journal's records claim when they are replayed. */
    private final FreeSpaceBuilder loggedSlots = new FreeSpaceBuilder();

    private final BadSectors badSectors;
    private long lastId;
    private long lastSlot;
    private long lastSequence;

    private MetadataSalvage(Metadata metadata, Devices devices) {
        this.metadata = metadata;
        this.devices = devices;
        badSectors = new BadSectors(devices);
    }

    /** Salvages the metadata. Returns the ids of the volumes and snapshots that lost access to blocks they shared. */
    public static Set<Long> run(Metadata metadata, Devices devices) throws IOException {
        MetadataSalvage salvage = new MetadataSalvage(metadata, devices);
        salvage.useSpares();
        salvage.run();
        return salvage.trees.values().stream()
                .flatMap(tree -> tree.cutOff().stream())
                .collect(Collectors.toSet());
    }

    /** Restores missing keys from their spare copies, and deletes all spares. Recovery writes new spares. */
    private void useSpares() throws IOException {
        MetadataBatch changes = new MetadataBatch();
        List<MetadataBatch.Change.Put> spares = new ArrayList<>();
        metadata.scan(
                Keys.end(Keys.ALLOCATION_GROUP),
                Keys.afterAll(),
                (key, value) -> spares.add(new MetadataBatch.Change.Put(key, value)));
        for (MetadataBatch.Change.Put spare : spares) {
            changes.delete(spare.key());
            if (metadata.get(Keys.toggleSpare(spare.key())) == null) {
                changes.put(Keys.toggleSpare(spare.key()), spare.value());
            }
        }
        metadata.write(changes);
    }

    private void run() throws IOException {
        long checkpoint = metadata.getNumber(Keys.of(Keys.CHECKPOINT));
        lastSequence = checkpoint;
        MetadataBatch changes = new MetadataBatch().delete(Keys.of(Keys.IDENTITY));
        survey(changes);
        lastId += ID_GAP;
        for (TreeSalvage salvage : trees.values()) {
            salvage.rebuild(lastSequence + 1, () -> ++lastId)
                    .forEach(volume ->
                            changes.put(Keys.of(Keys.VOLUME, volume.spec().id()), volume.encode()));
            lastSequence = Math.max(lastSequence, salvage.lastSequenceBeforeEpochs());
        }
        badSectors.overwriteInJournal();
        // Abandon the journal if it starts before the map's latest entries, which replay would overwrite with older
        // ones.
        if (lastSequence > checkpoint) {
            changes.putNumber(Keys.of(Keys.FIRST_FRAME), new SecureRandom().nextLong())
                    .putNumber(Keys.of(Keys.CHECKPOINT), lastSequence);
        } else {
            badSectors.overwriteInUnsyncedPayload(metadata);
            collectLoggedSlots();
        }
        for (TreeSalvage salvage : trees.values()) {
            salvage.save(metadata, this::claim, changes);
        }
        freeSpace.save(changes);
        devices.slots().sync();
        metadata.write(changes);
    }

    /** Reads the surviving keys, and adds to {@code changes} a delete for each key that will be recomputed. */
    private void survey(MetadataBatch changes) throws IOException {
        metadata.scan(Keys.of(Keys.EPOCH), Keys.end(Keys.ALLOCATION_GROUP), (key, value) -> {
            byte kind = Keys.kind(key);
            switch (kind) {
                case Keys.TREE -> tree(Keys.number(key, 0)).noteTree(value);
                case Keys.EPOCH -> tree(Keys.number(key, 0)).noteEpoch(Keys.number(key, 1), value);
                case Keys.MAP -> notePage(key, value);
                case Keys.VOLUME -> noteVolume(StoredVolume.Row.decode(Keys.number(key, 0), value));
                case Keys.VERSION, Keys.ALLOCATION_GROUP, Keys.ALLOCATION_SUMMARY -> {}
                default -> {
                    return true;
                }
            }
            if (kind != Keys.MAP) {
                changes.delete(key);
            }
            return true;
        });
    }

    private TreeSalvage tree(long id) {
        noteId(id);
        return trees.computeIfAbsent(id, TreeSalvage::new);
    }

    private void notePage(byte[] key, byte[] value) {
        tree(Keys.number(key, 0)).notePage(StoredPage.layerIn(key), StoredPage.indexIn(key));
        Layer.replay(value, (entry, slot, checksum, sequence) -> {
            lastSlot = Math.max(lastSlot, slot == Layer.HOLE ? 0 : slot);
            lastSequence = Math.max(lastSequence, sequence);
        });
    }

    private void noteVolume(StoredVolume.Row volume) {
        // A replica's own temporary snapshots have ids outside the catalog's range.
        if (VolumeSpec.groupOf(volume.spec().id()) == VolumeSpec.groupOf(volume.tree())) {
            noteId(volume.spec().id());
        }
        tree(volume.tree()).noteVolume(volume);
    }

    private void collectLoggedSlots() throws IOException {
        long first = metadata.getNumber(Keys.of(Keys.FIRST_FRAME));
        new JournalReader(devices.journal()).read(first, frame -> frame.forEachRecord(this::noteLogged));
    }

    private void noteLogged(JournalRecord record) {
        if (record.kind() != JournalRecord.Kind.HOLE) {
            LongStream.range(0, record.count()).forEach(i -> loggedSlots.own(record.firstSlot() + i));
            lastSlot = Math.max(lastSlot, record.firstSlot() + record.count() - 1);
        }
    }

    /**
     * Claims a slot for a map entry. If two entries point to one slot, only their checksums can tell which is right, so
     * the second entry gets a copy of the slot.
     */
    private long claim(long slot) throws IOException {
        long own = slot;
        if (freeSpace.isOwned(slot) || loggedSlots.isOwned(slot)) {
            own = ++lastSlot;
            badSectors.copySlot(slot, own);
        }
        freeSpace.own(own);
        return own;
    }

    /** A recovered volume must not get a local id, which would mark it as temporary. */
    private void noteId(long id) {
        lastId = VolumeSpec.isLocal(id) ? lastId : Math.max(lastId, id);
    }
}
