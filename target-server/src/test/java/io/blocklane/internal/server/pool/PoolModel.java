package io.blocklane.internal.server.pool;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.server.backup.Backups;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.CatalogException;
import io.blocklane.internal.server.catalog.Placement;
import io.blocklane.internal.server.pool.drive.Waits;
import io.blocklane.internal.server.store.ModelHost;
import io.blocklane.internal.server.store.ModelOperations;
import io.blocklane.internal.server.store.Reference;
import io.blocklane.internal.server.volume.DriveChoice;
import io.blocklane.internal.server.volume.Drives;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.Volumes;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * Runs random changes, moves, drive failures and crashes against a pool, and checks every block against what it may
 * hold. A block that has been read after a crash may hold only that from then on, whichever drives are present.
 *
 * <p>The seed picks the operations, the faults and what a power cut keeps. The pool's threads are real, so their
 * interleaving differs from run to run.
 */
final class PoolModel {
    private static final Duration PATIENCE = Duration.ofSeconds(60);

    private final Random random;
    private final SimulatedMachine machine;
    private final ModelOperations operations;

    /** The volumes that have not been read since they may have lost unflushed writes. */
    private final Set<String> afterPowerFailure = new HashSet<>();

    private Map<String, Reference> model = new TreeMap<>();
    private ModelOperations.Operation interrupted;
    private List<String> absent = List.of();
    private Pool pool;
    private Catalog catalog;

    PoolModel(long seed, SimulatedMachine machine) {
        random = new Random(seed);
        this.machine = machine;
        operations = new ModelOperations(
                random,
                () -> new Placement(
                        null, null, Map.of(), new DriveChoice(List.of(), random.nextInt(4) == 0 ? 1 : 2, 0)));
    }

    void run(int crashes) throws IOException {
        open();
        try {
            for (String drive : SimulatedMachine.DRIVES.subList(1, SimulatedMachine.DRIVES.size())) {
                pool.add(drive, machine.pathOf(drive));
            }
            for (int i = 0; i < crashes; i++) {
                workUntilCrash();
                restart(random.nextInt(3) > 0, interrupted == null ? anyAbsent() : List.of());
            }
            machine.crashNow();
            restart(false, List.of());
            awaitRedundancy();
            assertThatCopiesAreEqualAndNothingElseIsKept();
        } finally {
            machine.crashNow();
            pool.close();
        }
    }

    private void open() throws IOException {
        pool = new Pool(machine.options());
        catalog = new Catalog(pool, pool);
        pool.start();
    }

    private List<String> anyAbsent() {
        List<String> drives = new ArrayList<>(SimulatedMachine.DRIVES);
        Collections.shuffle(drives, random);
        return drives.subList(0, List.of(0, 0, 0, 1, 1, 2).get(random.nextInt(6)));
    }

    private void workUntilCrash() throws IOException {
        boolean failsDrive = absent.isEmpty() && random.nextInt(4) == 0;
        if (failsDrive) {
            awaitRedundancy();
        }
        machine.crashAfter(random.nextInt(random.nextInt(4) == 0 ? 100 : 1500));
        if (failsDrive) {
            failOneDrive();
        }
        while (!machine.hasCrashed() && interrupted == null) {
            // No volume is created until an absent drive is back.
            boolean needsVolume = ModelOperations.volumes(model).size() < 2 && afterPowerFailure.isEmpty();
            switch (needsVolume ? 0 : random.nextInt(12)) {
                case 0 -> operate(operations.next(model));
                case 1, 2 -> move();
                case 3 -> returnAbsentDrives();
                default ->
                    load(ModelOperations.volumes(model).stream()
                            .filter(this::isOnline)
                            .toList());
            }
        }
        machine.crashNow();
    }

    /** Loads the volumes that have a copy elsewhere, which must see no error, until the drive has gone. */
    private void failOneDrive() {
        String drive = SimulatedMachine.DRIVES.get(random.nextInt(SimulatedMachine.DRIVES.size()));
        List<String> safe = ModelOperations.volumes(model).stream()
                .filter(name -> !copiesOf(name).current().equals(List.of(drive)))
                .toList();
        machine.unplugAfter(drive, random.nextInt(30));
        absent = List.of(drive);
        for (int i = 0; i < 20 && !machine.disk(drive).hasDied() && !machine.hasCrashed() && interrupted == null; i++) {
            if (random.nextInt(8) == 0) {
                operate(operations.next(model));
                break;
            }
            load(safe);
        }
        machine.disk(drive).dieAfter(0);
        try {
            pool.commit(List.of());
            until(() -> machine.hasCrashed()
                    || pool.list().stream()
                            .anyMatch(one -> one.name().equals(drive) && one.state() != Drives.State.ONLINE));
        } catch (IOException e) {
            assertThat(machine.hasCrashed())
                    .as("one drive's failure has failed a commit: %s", e)
                    .isTrue();
        }
    }

    private void returnAbsentDrives() throws IOException {
        for (String drive : absent) {
            if (!machine.isClosed(drive)) {
                return;
            }
        }
        for (String drive : absent) {
            machine.plugIn(drive, random);
            // Its own write-back volumes may have lost writes, which only a restart's check allows for.
            List<String> exposed = ModelOperations.volumes(model).stream()
                    .filter(name -> !isOnline(name))
                    .toList();
            afterPowerFailure.addAll(exposed);
            try {
                pool.enable(drive);
            } catch (IOException e) {
                assertThat(machine.hasCrashed()).as("%s", e).isTrue();
            }
        }
        absent = List.of();
    }

    private Drives.Copies copiesOf(String name) {
        return pool.copiesOf(List.of(catalog.state().volume(name).id())).orElseThrow();
    }

    /** Whether the volume serves, and its reference is up to date. */
    private boolean isOnline(String name) {
        return !afterPowerFailure.contains(name) && volume(name).isReady();
    }

    private Volume volume(String name) {
        return catalog.volume(catalog.state().volume(name));
    }

    private void load(List<String> volumes) {
        ModelHost host = new ModelHost(
                random,
                volumes.stream()
                        .map(name -> new ModelHost.Disk(volume(name), model.get(name)))
                        .toList(),
                1 + random.nextInt(8));
        assertThat(host.runInRealTime() || machine.hasCrashed())
                .as("a request has failed without a crash")
                .isTrue();
        if (volumes.isEmpty() && random.nextInt(20) == 0) {
            machine.crashNow();
        }
    }

    private void move() {
        List<String> volumes = ModelOperations.volumes(model);
        String name = volumes.get(random.nextInt(volumes.size()));
        String drive = SimulatedMachine.DRIVES.get(random.nextInt(SimulatedMachine.DRIVES.size()));
        if (isOnline(name) && random.nextInt(6) == 0) {
            model.get(name).fill(volume(name), random.nextLong());
        }
        try {
            pool.place(
                    List.of(catalog.state().volume(name).id()), List.of(drive), random.nextInt(3) == 0 ? 1 : 2, null);
        } catch (CatalogException refused) {
            // The drive is not online.
        } catch (IOException e) {
            assertThat(machine.hasCrashed()).as("%s", e).isTrue();
        }
    }

    private void operate(ModelOperations.Operation operation) {
        // An operation copies references, which must be certain by then.
        if (!afterPowerFailure.isEmpty()) {
            return;
        }
        try {
            operation.action().run(catalog, new Backups(catalog, pool, volume -> {}));
        } catch (CatalogException refused) {
            assertThat(refused).hasMessageContaining("online");
            return;
        } catch (IOException e) {
            assertThat(machine.hasCrashed() || !absent.isEmpty())
                    .as("%s failed without a fault: %s", operation.name(), e)
                    .isTrue();
            interrupted = operation;
            return;
        }
        Set<String> before = Set.copyOf(model.keySet());
        operation.effect().accept(model);
        // A snapshot that was deferred holds what its drive has when it returns.
        model.keySet().stream()
                .filter(name -> name.contains("@") && !before.contains(name) && absent.isEmpty())
                .forEach(name -> model.get(name).flushed());
    }

    private void restart(boolean powerFailed, List<String> missing) throws IOException {
        pool.close();
        if (powerFailed || !absent.isEmpty()) {
            afterPowerFailure.addAll(model.keySet());
        }
        boolean lostWrites = !afterPowerFailure.isEmpty();
        machine.reboot(random, powerFailed, missing);
        absent = missing;
        if (random.nextInt(8) == 0) {
            crashDuringStart();
            machine.reboot(random, false, missing);
        }
        try {
            open();
        } catch (IOException refusal) {
            assertThat(missing).as("%s", refusal).isNotEmpty();
            assertThat(refusal).hasMessageContaining("may be outdated");
            machine.reboot(random, false, List.of());
            absent = List.of();
            open();
        }
        verify(lostWrites);
    }

    private void crashDuringStart() {
        machine.crashAfter(random.nextInt(150));
        try (Pool doomed = new Pool(machine.options())) {
            var unused = new Catalog(doomed, doomed);
            // The mirrors are compared in the background, which the crash may interrupt too.
            doomed.start();
            BooleanSupplier late = Waits.after(Duration.ofMillis(100));
            until(() -> machine.hasCrashed() || late.getAsBoolean());
            machine.crashNow();
        } catch (IOException e) {
            // It has crashed, or lacks a quorum.
        }
    }

    private void verify(boolean lostWrites) {
        if (absent.isEmpty()) {
            until(() -> catalog.finishPendingIntents() == null
                    && catalog.state().volumes().keySet().stream()
                            .allMatch(name -> volume(name).isReady()));
        }
        Map<String, Reference> changed = new TreeMap<>();
        if (interrupted != null) {
            model.forEach((name, reference) -> changed.put(name, reference.copy()));
            interrupted.effect().accept(changed);
        }
        Optional<String> violation = findViolation(model, lostWrites);
        if (violation.isPresent() && interrupted != null) {
            model = changed;
            violation = findViolation(model, lostWrites)
                    .map((violation.get() + "; and if " + interrupted.name() + " happened, ")::concat);
        }
        assertThat(violation).isEmpty();
        interrupted = null;
    }

    private Optional<String> findViolation(Map<String, Reference> references, boolean lostWrites) {
        if (!catalog.state().volumes().keySet().equals(references.keySet())) {
            return Optional.of("there are " + catalog.state().volumes().keySet() + ", not " + references.keySet());
        }
        Set<String> unread = new HashSet<>();
        for (String name : references.keySet()) {
            if (!volume(name).isReady()) {
                unread.add(name);
            } else if (volume(name).spec().size() != references.get(name).size) {
                return Optional.of(name + " has another size");
            } else {
                int block = references.get(name).compare(volume(name), lostWrites);
                if (block >= 0) {
                    return Optional.of(
                            "block " + block + " of " + name + " holds what it may not, with " + absent + " absent");
                }
            }
        }
        afterPowerFailure.clear();
        afterPowerFailure.addAll(unread);
        return Optional.empty();
    }

    private static void until(BooleanSupplier condition) {
        for (BooleanSupplier late = Waits.after(PATIENCE);
                !condition.getAsBoolean();
                LockSupport.parkNanos(1_000_000)) {
            assertThat(late.getAsBoolean()).as("the pool makes no progress").isFalse();
        }
    }

    private void awaitRedundancy() {
        until(() -> model.keySet().stream().map(this::copiesOf).allMatch(copies -> {
            assertThat(copies.problem()).isNull();
            return copies.redundancy() == Drives.Redundancy.OK;
        }));
    }

    private void assertThatCopiesAreEqualAndNothingElseIsKept() throws IOException {
        pool.scrub(new Volumes.ScrubVisitor() {
            @Override
            public void checked(int bytes) {}

            @Override
            public void damaged(long id, long offset) {
                throw new AssertionError("volume " + id + " is damaged at " + offset);
            }

            @Override
            public void copiesDiffer(long id) {
                throw new AssertionError("the copies of " + id + " differ");
            }
        });
        verify(false);
        ModelOperations.volumes(model).forEach(volume -> operate(ModelOperations.delete(volume)));
        until(() -> pool.space().used() == 0);
    }
}
