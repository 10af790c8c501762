package io.blocklane.internal.server.store;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/**
 * Makes consistent metadata of whatever keys were readable, in place. It trusts the records and the map's entries, and
 * works out the rest again. An entry that is out of date points to a slot with other content, which fails its checksum.
 */
final class MetadataSalvage {
    /** Ids that are made up here start this far beyond the known ones, since the catalog may list ids whose data is lost. */
    private static final long ID_GAP = 1 << 24;

    private final Metadata metadata;
    private final Devices devices;
    private final SortedMap<Long, FamilySalvage> families = new TreeMap<>();
    private final SortedMap<Integer, Zone> zones = new TreeMap<>();
    /** Slots that the journal's records claim when they are replayed. */
    private final Set<Long> loggedSlots = new HashSet<>();

    private final BufferSlice block = BufferSlice.allocate(Block.SIZE);
    private long lastId;
    private long lastSlot;
    private long lastSequence;

    private MetadataSalvage(Metadata metadata, Devices devices) {
        this.metadata = metadata;
        this.devices = devices;
    }

    /** Returns the volumes and snapshots that have lost their link to blocks which they shared. */
    static Set<Long> run(Metadata metadata, Devices devices) throws IOException {
        MetadataSalvage salvage = new MetadataSalvage(metadata, devices);
        salvage.useSpares();
        salvage.run();
        return salvage.families.values().stream()
                .flatMap(family -> family.cutOff().stream())
                .collect(Collectors.toSet());
    }

    /** Recovery makes new ones. */
    private void useSpares() throws IOException {
        Changes changes = new Changes();
        List<Changes.Change.Put> spares = new ArrayList<>();
        metadata.scan(Keys.end(Keys.ZONE), Keys.END, (key, value) -> spares.add(new Changes.Change.Put(key, value)));
        for (Changes.Change.Put spare : spares) {
            changes.delete(spare.key());
            if (metadata.get(Keys.twin(spare.key())) == null) {
                changes.put(Keys.twin(spare.key()), spare.value());
            }
        }
        metadata.write(changes);
    }

    private void run() throws IOException {
        long checkpoint = metadata.getNumber(Keys.CHECKPOINT);
        lastSequence = checkpoint;
        Changes changes = new Changes().delete(Keys.IDENTITY);
        survey(changes);
        lastId += ID_GAP;
        for (FamilySalvage salvage : families.values()) {
            salvage.rebuild(lastSequence + 1, () -> ++lastId)
                    .forEach(volume ->
                            changes.put(Keys.of(Keys.VOLUME, volume.spec().id()), volume.encode()));
            salvage.family.epochs().forEach(epoch -> lastSequence = Math.max(lastSequence, epoch.birth - 1));
        }
        // A journal that starts before the map's latest entries would be replayed over them.
        if (lastSequence > checkpoint || !readJournal()) {
            changes.putNumber(Keys.FIRST_FRAME, new SecureRandom().nextLong()).putNumber(Keys.CHECKPOINT, lastSequence);
        }
        for (FamilySalvage salvage : families.values()) {
            Family family = salvage.family;
            StoredPage.forEach(metadata, family, page -> rewrite(family, page));
            family.swept();
            family.save(changes);
        }
        saveFreeSpace(changes);
        devices.slots().sync();
        metadata.write(changes);
    }

    /** Reads what there is, and marks for deletion all that will be worked out again. */
    private void survey(Changes changes) throws IOException {
        metadata.scan(Keys.of(Keys.EPOCH), Keys.end(Keys.ZONE), (key, value) -> {
            byte kind = Keys.kind(key);
            switch (kind) {
                case Keys.FAMILY -> family(Keys.number(key, 0)).noteFamily(value);
                case Keys.EPOCH -> family(Keys.number(key, 0)).noteEpoch(Keys.number(key, 1), value);
                case Keys.MAP -> notePage(key, value);
                case Keys.VOLUME -> noteVolume(StoredVolume.Row.decode(Keys.number(key, 0), value));
                case Keys.VERSION, Keys.ZONE, Keys.ZONE_SUMMARY -> {}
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

    private FamilySalvage family(long id) {
        lastId = Math.max(lastId, id);
        return families.computeIfAbsent(id, FamilySalvage::new);
    }

    private void notePage(byte[] key, byte[] value) {
        family(Keys.number(key, 0)).notePage(StoredPage.layerIn(key), StoredPage.indexIn(key));
        Layer.forEach(value, (entry, slot, checksum, sequence) -> {
            lastSlot = Math.max(lastSlot, slot == MapPage.HOLE ? 0 : slot);
            lastSequence = Math.max(lastSequence, sequence);
        });
    }

    private void noteVolume(StoredVolume.Row volume) {
        // A replica's own temporary snapshots have ids outside the catalog's range.
        if (VolumeSpec.groupOf(volume.spec().id()) == VolumeSpec.groupOf(volume.family())) {
            lastId = Math.max(lastId, volume.spec().id());
        }
        family(volume.family()).noteVolume(volume);
    }

    /** Returns whether it can be read up to its end, wherever that now is. */
    private boolean readJournal() throws IOException {
        long first = metadata.getNumber(Keys.FIRST_FRAME);
        try {
            new JournalReader(devices.journal()).read(first, frame -> {
                ByteBuffer batch = frame.records();
                JournalRecord record = new JournalRecord(batch);
                for (int at = 0; at < batch.limit(); at = record.end()) {
                    if (record.at(at).kind() != JournalRecord.Kind.HOLE) {
                        LongStream.range(0, record.count()).forEach(i -> loggedSlots.add(record.firstSlot() + i));
                        lastSlot = Math.max(lastSlot, record.firstSlot() + record.count() - 1);
                    }
                }
            });
            return true;
        } catch (IOException e) {
            return false;
        }
    }

    /** Stores each epoch's entries under its first layer, as a sweep would, and counts them. */
    private void rewrite(Family family, StoredPage page) throws IOException {
        Changes changes = new Changes();
        page.layers().keySet().forEach(layer -> changes.delete(Keys.of(Keys.MAP, family.id, page.index(), layer)));
        Map<Epoch, Layer> layers = page.byEpoch(family, garbage -> {});
        for (Map.Entry<Epoch, Layer> own : layers.entrySet()) {
            Epoch epoch = own.getKey();
            Layer layer = own.getValue();
            // An entry's sequence number tells which epoch owns it.
            long end = epoch.children.stream()
                    .mapToLong(child -> child.birth)
                    .min()
                    .orElse(Long.MAX_VALUE);
            for (int entry : layer.present.stream().toArray()) {
                layer.sequences[entry] = Math.min(Math.max(layer.sequences[entry], epoch.birth), end - 1);
                if (layer.blocks.get(entry)) {
                    layer.slots[entry] = claim(layer.slots[entry]);
                }
            }
            Audit.recount(epoch, layers, epoch);
            changes.put(Keys.of(Keys.MAP, family.id, page.index(), epoch.layers.get(0)), layer.encode());
        }
        metadata.write(changes);
    }

    /** Of two entries with one slot, only the checksum tells which is right. So the second gets a copy. */
    private long claim(long slot) throws IOException {
        long own = slot;
        if (zoneOf(slot).owned.get(Zone.bitOf(slot)) || loggedSlots.contains(slot)) {
            own = ++lastSlot;
            devices.slots().read(slot, 1, block, 0);
            devices.slots().write(own, 1, block, 0);
        }
        zoneOf(own).owned.set(Zone.bitOf(own));
        return own;
    }

    private Zone zoneOf(long slot) {
        return zones.computeIfAbsent(Zone.of(slot), index -> new Zone(index, null));
    }

    private void saveFreeSpace(Changes changes) {
        ZoneSummary summary = new ZoneSummary();
        zones.forEach((index, zone) -> {
            summary.cover(index);
            summary.addOwned(index, zone.owned.cardinality());
            summary.setUnpunched(index, zone.owned.cardinality() < Zone.SLOTS);
            changes.put(Keys.of(Keys.ZONE, index), zone.owned.toByteArray());
        });
        summary.save(changes);
    }
}
