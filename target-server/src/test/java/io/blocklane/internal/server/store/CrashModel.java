package io.blocklane.internal.server.store;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.server.backup.Backups;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.Placement;
import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.device.DataPath;
import io.blocklane.internal.server.store.map.MapPage;
import io.blocklane.internal.server.store.snapshot.Layer;
import io.blocklane.internal.server.store.snapshot.Lineage;
import io.blocklane.internal.server.store.snapshot.StoredPage;
import io.blocklane.internal.server.store.snapshot.StoredVolume;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.Volumes;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Runs random changes and crashes against a store and its catalog, and checks every block against what it may hold. */
final class CrashModel {
    static final Volumes.ScrubVisitor NO_DAMAGE = new Volumes.ScrubVisitor() {
        @Override
        public void checked(int bytes) {}

        @Override
        public void damaged(long id, long offset) {
            throw new AssertionError("volume " + id + " is damaged at " + offset);
        }
    };

    private static final int TINY_CACHE = 8 * MapPage.HEAP_BYTES;

    private final Random random;
    private final SimulatedDisk disk;
    private final SeededScheduler scheduler;
    private final ModelOperations operations;
    private final long cacheBytes;
    private Map<String, Reference> model = new TreeMap<>();
    /** The one that the crash came in the middle of. It has happened whole, or not at all. */
    private ModelOperations.Operation interrupted;

    private Store store;
    private Catalog catalog;

    CrashModel(long seed, SimulatedDisk disk) {
        random = new Random(seed);
        this.disk = disk;
        scheduler = new SeededScheduler(random.nextLong());
        disk.runStoresOn(scheduler);
        operations = new ModelOperations(random, () -> Placement.DEFAULT);
        cacheBytes = random.nextBoolean() ? TINY_CACHE : 1 << 20;
        disk.slots.path = new DataPath(seed % 4 == 0 ? DataPath.Kind.BUFFERED : DataPath.Kind.DIRECT, "simulated");
        disk.slots.declines = () -> random.nextInt(16) == 0;
    }

    void run(int crashes) throws IOException {
        store = disk.openStore(cacheBytes);
        try {
            catalog = new Catalog(store, store);
            for (int i = 0; i < crashes; i++) {
                disk.dieAfter(random.nextInt(300));
                for (boolean alive = true; alive; ) {
                    alive = (ModelOperations.volumes(model).size() < 2 || random.nextInt(4) == 0)
                            ? operate(operations.next(model))
                            : host(ModelOperations.volumes(model).stream()).run(scheduler, () -> {});
                }
                assertThat(disk.hasDied())
                        .as("only a crash fails a change, such as %s", interrupted)
                        .isTrue();
                store.close();
                verify(recover());
            }
            assertThatNothingUnseenIsKept();
            ModelOperations.volumes(model)
                    .forEach(volume ->
                            assertThat(operate(ModelOperations.delete(volume))).isTrue());
            assertThatNothingUnseenIsKept();
        } finally {
            store.close();
        }
    }

    private boolean operate(ModelOperations.Operation operation) {
        Map<String, Reference> survivors = new TreeMap<>(model);
        if (operation.flushes()) {
            survivors.clear();
        } else {
            operation.effect().accept(survivors);
        }
        boolean alive = host(ModelOperations.volumes(model).stream().filter(survivors::containsKey))
                .run(scheduler, () -> {
                    try {
                        operation.action().run(catalog, new Backups(catalog, store, volume -> {}));
                    } catch (IOException e) {
                        assertThat(disk.hasDied())
                                .as("%s failed without a crash: %s", operation.name(), e)
                                .isTrue();
                        interrupted = operation;
                    }
                });
        if (interrupted != null) {
            return false;
        }
        if (operation.flushes()) {
            model.values().forEach(Reference::flushed);
        }
        operation.effect().accept(model);
        return alive;
    }

    private Volume volume(String name) {
        return catalog.volume(catalog.state().volume(name));
    }

    private ModelHost host(Stream<String> volumes) {
        return new ModelHost(
                random,
                disk.slots,
                volumes.map(name -> new ModelHost.Disk(volume(name), model.get(name)))
                        .toList(),
                1 + random.nextInt(12));
    }

    /** Returns whether the power failed at any point. Recovery itself crashes at times. */
    private boolean recover() throws IOException {
        boolean powerFailed = false;
        while (true) {
            if (random.nextInt(3) > 0) {
                disk.cutPower(random);
                powerFailed = true;
            }
            disk.revive();
            if (random.nextInt(3) == 0) {
                disk.dieAfter(random.nextInt(12));
            }
            try {
                store = disk.recover(cacheBytes);
                store.check(
                        problem -> {
                            throw new AssertionError(problem);
                        },
                        NO_DAMAGE);
                catalog = new Catalog(store.start(), store);
            } catch (IOException e) {
                assertThat(disk.hasDied())
                        .as("recovery failed without a crash: %s", e)
                        .isTrue();
            }
            if (!disk.revive()) {
                return powerFailed;
            }
            store.close();
        }
    }

    private void verify(boolean powerFailed) {
        assertThat(catalog.state().header().unfinished()).isEmpty();
        assertThat(catalog.state().header().scratch()).isEmpty();
        Map<String, Reference> changed = new TreeMap<>();
        if (interrupted != null) {
            model.forEach((name, reference) -> changed.put(name, reference.copy()));
            interrupted.effect().accept(changed);
        }
        Optional<String> violation = findViolation(model, powerFailed);
        if (violation.isPresent() && interrupted != null) {
            model = changed;
            violation = findViolation(model, powerFailed)
                    .map((violation.get() + "; and if " + interrupted.name() + " happened, ")::concat);
        }
        assertThat(violation).isEmpty();
        interrupted = null;
        model.forEach((name, reference) -> assertThat(
                        store.space(volume(name).spec().id(), List.of()).live())
                .isEqualTo(reference.liveBytes()));
    }

    private Optional<String> findViolation(Map<String, Reference> references, boolean powerFailed) {
        if (!catalog.state().volumes().keySet().equals(references.keySet())) {
            return Optional.of("there are " + catalog.state().volumes().keySet() + ", not " + references.keySet());
        }
        for (String name : references.keySet()) {
            if (volume(name).spec().size() != references.get(name).size) {
                return Optional.of(name + " has another size");
            }
            int block = references.get(name).compare(volume(name), powerFailed);
            if (block >= 0) {
                return Optional.of("block " + block + " of " + name + " holds what it may not");
            }
        }
        return Optional.empty();
    }

    /** In the end, the slots in use are just those that some volume or snapshot shows. */
    private void assertThatNothingUnseenIsKept() throws IOException {
        Set<Long> seen = new HashSet<>();
        for (String name : model.keySet()) {
            StoredVolume volume = (StoredVolume) volume(name);
            Lineage lineage = volume.lineage();
            StoredPage.forEach(disk.metadata, volume.tree(), page -> {
                Layer view = page.seenBy(lineage);
                IntStream.range(0, Layer.ENTRIES).filter(view::hasBlock).forEach(entry -> seen.add(view.slot(entry)));
            });
        }
        // It fails if that never comes true.
        scheduler.runUntil(
                () -> store.space().reclaiming() == 0 && store.space().used() == (long) seen.size() * Block.SIZE);
    }
}
