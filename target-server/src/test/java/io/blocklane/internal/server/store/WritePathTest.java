package io.blocklane.internal.server.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.server.store.metadata.Keys;
import io.blocklane.internal.server.store.snapshot.Layer;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What waits for what on the write path, and what a write costs the metadata. */
class WritePathTest extends SimulatedDiskFixture {
    private static final int BLOCK = 4096;
    private static final int LARGE = 16 * BLOCK;

    @Test
    void aPartialWriteThatWaitsForItsBlockHoldsBackOnlyWhatOverlapsIt() throws IOException {
        byte[] sector = Io.random(2, 512);
        byte[] overlapping = Io.random(3, LARGE);
        try (Store store = disk.openStore(CACHE)) {
            Volume volume = Io.create(store, WRITE_BACK);
            Io.write(volume, 0, Io.random(1, LARGE)).succeeds();
            disk.slots.firstFast = LARGE / BLOCK;
            List<Io> waiting;
            try {
                // There are more of these than threads for reads.
                waiting = List.of(
                        Io.write(volume, 0, sector),
                        Io.write(volume, BLOCK, sector),
                        Io.write(volume, 2 * BLOCK, sector),
                        Io.write(volume, 2 * BLOCK, overlapping),
                        Io.write(volume, 3 * BLOCK, sector));
                await().until(() -> disk.slots.seek.getNumberOfDependents() > 1);
                Io.write(volume, 2 * LARGE, overlapping).succeeds();
                Io.flush(volume).succeeds();
                assertThat(waiting).noneMatch(Io::isDone);
            } finally {
                disk.slots.seek.complete(true);
            }
            waiting.forEach(Io::succeeds);
            System.arraycopy(sector, 0, overlapping, BLOCK, sector.length);
            assertThat(Io.read(volume, 2 * BLOCK, LARGE).bytes()).isEqualTo(overlapping);
        }
    }

    @Test
    void readsThatWaitForTheDiskHoldUpNeitherACachedOneNorAWrite() throws IOException {
        byte[] data = Io.random(1, 8192);
        try (Store store = disk.openStore(CACHE)) {
            Volume volume = Io.create(store, DURABLE);
            Io.write(volume, 0, data).succeeds();
            Io.flush(volume).succeeds();
            Io.read(volume, 4096, 4096).succeeds();
            disk.slots.firstFast = 1;

            List<Io> misses =
                    Stream.generate(() -> Io.read(volume, 0, 4096)).limit(100).toList();
            try {
                assertThat(Io.read(volume, 4096, 4096).bytes()).isEqualTo(Arrays.copyOfRange(data, 4096, 8192));
                Io.write(volume, 8192, data).succeeds();
                assertThat(misses).noneMatch(Io::isDone);
            } finally {
                disk.slots.seek.complete(true);
            }
            assertThat(misses).allSatisfy(miss -> assertThat(miss.bytes()).isEqualTo(Arrays.copyOf(data, 4096)));
        }
    }

    @Test
    void aSmallDurableWriteDoesNotWaitForOthersPayload() throws IOException {
        byte[] data = Io.random(1, 4096);
        try (Store store = disk.openStore(CACHE)) {
            Volume bulk = Io.create(store, WRITE_BACK);
            Volume volume = Io.create(store, DURABLE);
            disk.slots.syncGate = new CompletableFuture<>();
            try {
                Io.write(bulk, 0, Io.random(2, 65_536)).succeeds();
                Io flush = Io.flush(bulk);
                Io.write(volume, 0, data).succeeds();
                assertThat(flush.isDone()).isFalse();
            } finally {
                disk.dieAfter(0);
                disk.slots.syncGate.complete(true);
            }
        }
        disk.cutPower(new Random(1));

        try (Store store = disk.openStore(CACHE)) {
            assertThat(Io.read(store.find(DURABLE.id()).orElseThrow(), 0, 4096).bytes())
                    .isEqualTo(data);
        }
    }

    @Test
    void aReplacedSlotIsNotReusedWhileItsReplacementIsUnsynced() throws IOException {
        // The writes fill more than an allocation group, after which the allocator would return to freed slots.
        int mebibytes = 24;
        try (Store store = disk.openStore(CACHE)) {
            Volume volume = Io.create(store, WRITE_BACK);
            disk.slots.syncGate = new CompletableFuture<>();
            try {
                for (int i = 0; i < mebibytes * Volume.MAX_TRANSFER / LARGE; i++) {
                    Io.write(volume, 0, Io.random(i, LARGE)).succeeds();
                }
                assertThat(disk.slots.backed()).isGreaterThanOrEqualTo(mebibytes * Volume.MAX_TRANSFER / BLOCK);
            } finally {
                disk.slots.syncGate.complete(true);
            }
        }
    }

    @Test
    void concurrentDurableWritesShareSyncs() throws IOException {
        try (Store store = disk.openStore(CACHE)) {
            Volume volume = Io.create(store, DURABLE);
            int before = disk.journal.syncs;
            disk.journal.syncGate = new CompletableFuture<>();
            List<Io> writes = IntStream.range(0, 100)
                    .mapToObj(i -> Io.write(volume, i * 4096L, Io.random(i, 4096)))
                    .toList();
            try {
                await().until(() -> store.space().used() == 100 * 4096);
            } finally {
                disk.journal.syncGate.complete(true);
            }
            writes.forEach(Io::succeeds);
            assertThat(disk.journal.syncs - before).isBetween(1, 5);
        }
    }

    @Test
    void moreWaitingChangesThanAreComparedKeepTheirOrder() throws IOException {
        try (Store store = disk.openStore(CACHE)) {
            Volume volume = Io.create(store, WRITE_BACK);
            Io.write(volume, 0, Io.random(1, LARGE)).succeeds();
            disk.slots.firstFast = LARGE / BLOCK;
            List<Io> writes = IntStream.range(0, 400)
                    .mapToObj(i -> Io.write(volume, i % 16 * 512L, Io.random(i, 512)))
                    .toList();
            disk.slots.seek.complete(true);
            writes.forEach(Io::succeeds);
            for (int i = 384; i < 400; i++) {
                assertThat(Io.read(volume, i % 16 * 512L, 512).bytes()).isEqualTo(Io.random(i, 512));
            }
        }
    }

    @Test
    void aSnapshotPausesOnlyItsOwnVolume() throws Exception {
        byte[] before = Io.random(1, LARGE);
        try (Store store = disk.openStore(CACHE)) {
            Volume volume = Io.create(store, WRITE_BACK);
            Volume other = Io.create(store, DURABLE);
            Io.write(volume, 0, before).succeeds();
            CompletableFuture<Boolean> saved = new CompletableFuture<>();
            disk.beforeMetadataWrite = () -> {
                if (store.find(9).isPresent()) {
                    saved.join();
                }
            };
            FutureTask<Boolean> snapshot = new FutureTask<>(() -> {
                store.apply(new StoreChange.Snapshot(Map.of(9L, WRITE_BACK.id())));
                return true;
            });
            new Thread(snapshot).start();
            Io paused;
            try {
                await().until(() -> saved.getNumberOfDependents() > 0);
                paused = Io.write(volume, 0, Io.random(2, LARGE));
                Io.write(other, 0, Io.random(3, BLOCK)).succeeds();
                Io.write(other, 0, Io.random(4, LARGE)).succeeds();
                assertThat(paused.isDone()).isFalse();
            } finally {
                saved.complete(true);
            }
            assertThat(snapshot.get()).isTrue();
            paused.succeeds();
            assertThat(Io.read(store.find(9).orElseThrow(), 0, LARGE).bytes()).isEqualTo(before);
        }
    }

    /** Such a write would free a slot of the snapshot, which a crash before the checkpoint would bring back. */
    @Test
    void deletingASnapshotPausesTheVolumesOfItsTree() throws Exception {
        try (Store store = disk.openStore(CACHE)) {
            Volume volume = Io.create(store, WRITE_BACK);
            Volume other = Io.create(store, DURABLE);
            Io.write(volume, 0, Io.random(1, BLOCK)).succeeds();
            store.apply(new StoreChange.Snapshot(Map.of(9L, WRITE_BACK.id())));
            CompletableFuture<Boolean> saved = new CompletableFuture<>();
            disk.beforeMetadataWrite = () -> {
                if (store.find(9).isEmpty()) {
                    saved.join();
                }
            };
            FutureTask<Boolean> delete = new FutureTask<>(() -> {
                store.apply(new StoreChange.Delete(List.of(9L), WRITE_BACK.id()));
                return true;
            });
            new Thread(delete).start();
            Io paused;
            try {
                await().until(() -> saved.getNumberOfDependents() > 0);
                paused = Io.write(volume, 0, Io.random(2, BLOCK));
                for (int i = 0; i < 50; i++) {
                    Io.write(other, 0, Io.random(i, LARGE)).succeeds();
                }
                assertThat(paused.isDone()).isFalse();
            } finally {
                saved.complete(true);
            }
            assertThat(delete.get()).isTrue();
            paused.succeeds();
        }
    }

    @Test
    void aWriteWhoseTransferHangsShowsWhileItDoes() throws IOException {
        try (Store store = disk.openStore(CACHE)) {
            Volume volume = Io.create(store, WRITE_BACK);
            Queue<Runnable> transfers = new ConcurrentLinkedQueue<>();
            disk.slots.queue = transfers::add;
            // The first write finds no slots set aside, and takes another way.
            AtomicReference<Io> write = new AtomicReference<>();
            await().until(() -> {
                write.set(Io.write(volume, 0, Io.random(1, BLOCK)));
                return !transfers.isEmpty();
            });
            try {
                await().until(() -> store.condition().busy().toMillis() > 500);
            } finally {
                transfers.forEach(Runnable::run);
            }
            write.get().succeeds();
            await().until(() -> store.condition().busy().isZero());
        }
    }

    @Test
    void anInlineWriteThatFindsTheDiskFullIsKeptAndWrittenOnceThereIsRoom() throws IOException {
        byte[] data = Io.random(1, BLOCK);
        try (Store store = disk.openStore(CACHE)) {
            Volume volume = Io.create(store, DURABLE);
            disk.slots.overQuota = true;
            Io.write(volume, 0, data).succeeds();
            assertThat(Io.flush(volume).status()).isEqualTo(VolumeIo.Status.NO_SPACE);
            assertThat(Io.write(volume, BLOCK, data).status()).isEqualTo(VolumeIo.Status.NO_SPACE);
            assertThat(Io.read(volume, 0, BLOCK).bytes()).isEqualTo(data);
            disk.slots.overQuota = false;
            Io.flush(volume).succeeds();
            assertThat(disk.slots.backed()).isEqualTo(1);
        }
    }

    @Test
    void aPartialDiscardOnAFullDiskFailsAloneAndLaterDiscardsStillFreeSpace() throws IOException {
        try (Store store = disk.openStore(CACHE)) {
            Volume volume = Io.create(store, DURABLE);
            Io.write(volume, 0, Io.random(1, LARGE)).succeeds();
            Io.read(volume, 0, BLOCK).succeeds();
            disk.full = true;
            disk.slots.overQuota = true;
            assertThat(Io.discard(volume, 0, 512).status()).isEqualTo(VolumeIo.Status.NO_SPACE);
            Io.discard(volume, 0, LARGE).succeeds();
            Io.flush(volume).succeeds();
        }
    }

    @Test
    void aCheckpointAppendsOnlyWhatChangedUntilThatGrowsLong() throws IOException {
        List<Integer> sizes = new ArrayList<>();
        try (Store store = disk.openStore(CACHE)) {
            Volume volume = Io.create(store, WRITE_BACK);
            for (int round = 0; round < 6; round++) {
                int blocks = round == 0 ? Layer.ENTRIES : Layer.ENTRIES / 4;
                Io.write(volume, 0, Io.random(round, blocks * BLOCK)).succeeds();
                store.apply(new StoreChange.Snapshot(Map.of()));
                sizes.add(disk.metadata.get(Keys.of(Keys.MAP, WRITE_BACK.id(), 0, 1)).length);
            }
        }
        int delta = 1 + 16 + 32 * 20;
        int whole = Layer.MAX_DELTA_BYTES;
        assertThat(sizes)
                .containsExactly(whole, whole + delta, whole + 2 * delta, whole + 3 * delta, whole, whole + delta);
        try (Store store = disk.openStore(CACHE)) {
            byte[] expected = Io.random(0, Layer.ENTRIES * BLOCK);
            System.arraycopy(Io.random(5, 32 * BLOCK), 0, expected, 0, 32 * BLOCK);
            assertThat(Io.read(store.find(WRITE_BACK.id()).orElseThrow(), 0, expected.length)
                            .bytes())
                    .isEqualTo(expected);
        }
    }
}
