package io.blocklane.internal.target.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.target.backup.Backups;
import io.blocklane.internal.target.catalog.Catalog;
import io.blocklane.internal.target.volume.PoolSpace;
import io.blocklane.internal.target.volume.Volume;
import io.blocklane.internal.target.volume.VolumeIo;
import io.blocklane.internal.target.volume.Volumes;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.CRC32C;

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

    private static final int SECTOR = 512;
    private static final int TINY_CACHE = 8 * MapPage.HEAP_BYTES;

    private record Pending(Io io, boolean durable, Map<Reference.History, Integer> versions) {}

    private final Random random;
    private final SimulatedDisk disk;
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
        operations = new ModelOperations(random);
        cacheBytes = random.nextBoolean() ? TINY_CACHE : 1 << 20;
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
                            : submitBurst();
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
        Map<String, Volume> volumes = new TreeMap<>();
        Map<String, Reference> survivors = new TreeMap<>(model);
        if (!operation.flushes()) {
            operation.effect().accept(survivors);
            ModelOperations.volumes(model).stream()
                    .filter(survivors::containsKey)
                    .forEach(name -> volumes.put(name, volume(name)));
        }
        CompletableFuture<Boolean> done = CompletableFuture.supplyAsync(() -> {
            try {
                operation.action().run(catalog, new Backups(catalog, store, volume -> {}));
                return true;
            } catch (IOException e) {
                assertThat(disk.hasDied())
                        .as("%s failed without a crash: %s", operation.name(), e)
                        .isTrue();
                return false;
            }
        });
        boolean alive = true;
        for (int i = 0; i < 8 && alive && !volumes.isEmpty() && !done.isDone(); i++) {
            alive = submitBurst(volumes);
        }
        if (!done.join()) {
            interrupted = operation;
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

    private boolean submitBurst() {
        return submitBurst(
                ModelOperations.volumes(model).stream().collect(Collectors.toMap(name -> name, this::volume)));
    }

    private boolean submitBurst(Map<String, Volume> volumes) {
        List<String> names = List.copyOf(volumes.keySet());
        List<Pending> burst = Stream.generate(() -> names.get(random.nextInt(names.size())))
                .limit(1 + random.nextInt(6))
                .map(name -> submitOne(volumes.get(name), model.get(name)))
                .toList();
        boolean alive = true;
        for (Pending pending : burst) {
            if (pending.io().status() == VolumeIo.Status.UNAVAILABLE) {
                alive = false;
                continue;
            }
            assertThat(pending.io().status())
                    .isEqualTo(pending.versions().isEmpty() ? VolumeIo.Status.MISCOMPARE : VolumeIo.Status.OK);
            pending.versions().forEach((history, version) -> {
                history.acknowledged = Math.max(history.acknowledged, version);
                history.durable = Math.max(history.durable, pending.durable() ? version : 0);
            });
        }
        return alive;
    }

    private Pending submitOne(Volume volume, Reference reference) {
        int choice = random.nextInt(14);
        if (choice == 0) {
            return new Pending(
                    Io.flush(volume),
                    true,
                    reference.blocks.stream()
                            .collect(Collectors.toMap(history -> history, history -> history.acknowledged)));
        }
        if (choice == 3) {
            // It never matches, and so uses up a sequence number that no record has.
            return new Pending(
                    new Io(volume, VolumeIo.Op.COMPARE_AND_WRITE, 0, SECTOR, payload(2 * SECTOR), false),
                    false,
                    Map.of());
        }
        int unit = random.nextBoolean() ? SECTOR : Block.SIZE;
        int length = unit * (1 + random.nextInt(random.nextBoolean() ? 3 : 24));
        // Most changes crowd around page boundaries, so that they overlap.
        int offset = Math.min(
                reference.size - length,
                ((1 + random.nextInt(4)) * MapPage.ENTRIES - 8) * Block.SIZE + unit * random.nextInt(16));
        byte[] payload = choice <= 2 ? new byte[length] : payload(length);
        boolean fua = random.nextInt(8) == 0;
        Io io = choice == 1
                ? new Io(volume, VolumeIo.Op.DISCARD, offset, length, new byte[0], fua)
                : new Io(volume, VolumeIo.Op.WRITE, offset, length, payload, fua);
        return new Pending(io, fua || !volume.spec().writeBack(), reference.write(offset, payload));
    }

    /** Every block ends in its own CRC32C, so all of them share one checksum, and only the record's CRC32 tells them apart. */
    private byte[] payload(int length) {
        ByteBuffer bytes = ByteBuffer.wrap(Io.random(random.nextLong(), length)).order(ByteOrder.LITTLE_ENDIAN);
        for (int at = 0; at + Block.SIZE <= length; at += Block.SIZE) {
            CRC32C crc = new CRC32C();
            crc.update(bytes.slice(at, Block.SIZE - Integer.BYTES));
            bytes.putInt(at + Block.SIZE - Integer.BYTES, (int) crc.getValue());
        }
        return bytes.array();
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
            StoredPage.forEach(disk.metadata, volume.family(), page -> {
                Layer view = page.seenBy(lineage);
                view.blocks.stream().forEach(entry -> seen.add(view.slots[entry]));
            });
        }
        await().pollInterval(Duration.ofMillis(5))
                .untilAsserted(() -> assertThat(store.space())
                        .extracting(PoolSpace::used, PoolSpace::reclaiming)
                        .containsExactly((long) seen.size() * Block.SIZE, 0L));
    }
}
