package io.blocklane.internal.server.store;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.util.BitSet;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Recounts the stored map, and compares it with the free-space map and the epochs' counters. The store must be still. */
final class Audit {
    private final Metadata metadata;
    private final Consumer<String> problems;
    /** By zone. 32 MiB for each TiB that is stored. */
    private final Map<Integer, BitSet> mapped = new HashMap<>();

    private Audit(Metadata metadata, Consumer<String> problems) {
        this.metadata = metadata;
        this.problems = problems;
    }

    /** For metadata that no store has open. */
    static void requireConsistent(Metadata metadata) throws IOException {
        Map<Long, Family> families = VolumeTable.loadFamilies(metadata);
        for (Map.Entry<Long, byte[]> volume :
                VolumeTable.load(metadata, Keys.VOLUME).entrySet()) {
            StoredVolume.Row.decode(volume.getKey(), volume.getValue()).claimHead(families);
        }
        AtomicReference<@Nullable String> first = new AtomicReference<>();
        run(metadata, families.values(), problem -> first.compareAndSet(null, problem));
        if (first.get() != null) {
            throw new StoreDamagedException(
                    "the metadata in " + metadata.location() + " is inconsistent: " + first.get());
        }
    }

    static void run(Metadata metadata, Collection<Family> families, Consumer<String> problems) throws IOException {
        Audit audit = new Audit(metadata, problems);
        for (Family family : families) {
            audit.recount(family);
        }
        audit.compareFreeSpace();
    }

    private void recount(Family family) throws IOException {
        Map<Epoch, Epoch> recounted = new HashMap<>();
        family.epochs().forEach(epoch -> recounted.put(epoch, new Epoch(epoch.id, epoch.birth, epoch.layers)));
        AtomicLong garbage = new AtomicLong();
        StoredPage.forEach(metadata, family, page -> {
            Map<Epoch, Layer> layers = page.byEpoch(family, slot -> {
                garbage.incrementAndGet();
                claim(slot);
            });
            layers.forEach((epoch, layer) -> {
                layer.blocks.stream().forEach(entry -> claim(layer.slots[entry]));
                recount(epoch, layers, requireNonNull(recounted.get(epoch)));
            });
        });
        recounted.forEach((epoch, found) -> {
            if (epoch.blocks.get() != found.blocks.get()
                    || epoch.ancestry().anyMatch(ancestor -> epoch.hiddenOf(ancestor) != found.hiddenOf(ancestor))) {
                problems.accept("epoch " + epoch.id + " of family " + family.id + " has other blocks than it counts");
            }
            if (!epoch.inUse && epoch.children.size() < 2) {
                problems.accept("epoch " + epoch.id + " of family " + family.id + " is kept for nothing");
            }
        });
        if (garbage.get() != family.garbage()) {
            problems.accept(
                    "family " + family.id + " has " + garbage + " blocks to reclaim, and counts " + family.garbage());
        }
    }

    static void recount(Epoch epoch, Map<Epoch, Layer> layers, Epoch into) {
        Layer own = requireNonNull(layers.get(epoch));
        into.blocks.addAndGet(own.blocks.cardinality());
        BitSet unmatched = (BitSet) own.present.clone();
        for (Epoch ancestor = epoch.parent; ancestor != null && !unmatched.isEmpty(); ancestor = ancestor.parent) {
            Layer layer = layers.get(ancestor);
            if (layer != null) {
                into.hide(ancestor, unmatched.stream().filter(layer.blocks::get).count());
                unmatched.andNot(layer.present);
            }
        }
    }

    private void claim(long slot) {
        BitSet zone = mapped.computeIfAbsent(Zone.of(slot), unused -> new BitSet(Zone.SLOTS));
        if (zone.get(Zone.bitOf(slot))) {
            problems.accept("slot " + slot + " has two owners");
        }
        zone.set(Zone.bitOf(slot));
    }

    private void compareFreeSpace() throws IOException {
        ZoneSummary summary = new ZoneSummary(metadata);
        mapped.keySet().forEach(summary::cover);
        for (int index = 0; index < summary.size(); index++) {
            Zone zone = new Zone(index, metadata.get(Keys.of(Keys.ZONE, index)));
            if (zone.owned.cardinality() != summary.owned(index)) {
                problems.accept("zone " + index + " has other slots than its summary counts");
            }
            BitSet wrong = mapped.getOrDefault(index, new BitSet());
            wrong.xor(zone.owned);
            wrong.stream()
                    .forEach(bit -> problems.accept("slot " + zone.slot(bit)
                            + (zone.owned.get(bit) ? " is leaked" : " is in use, and also free")));
        }
    }
}
