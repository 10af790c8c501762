package io.blocklane.internal.server.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.server.backup.BackupHeader;
import io.blocklane.internal.server.backup.Backups;
import io.blocklane.internal.server.catalog.AccessChanges;
import io.blocklane.internal.server.catalog.Catalog;
import io.blocklane.internal.server.catalog.Export;
import io.blocklane.internal.server.catalog.Placement;
import io.blocklane.internal.server.catalog.VolumeChanges;
import io.blocklane.internal.server.store.device.NoSpaceException;
import io.blocklane.internal.server.store.device.StoreClosedException;
import io.blocklane.internal.server.store.device.StoreDamagedException;
import io.blocklane.internal.server.store.journal.Syncer;
import io.blocklane.internal.server.store.metadata.Keys;
import io.blocklane.internal.server.store.metadata.MetadataBatch;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.StoredVolumes;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeIo.Status;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import java.util.zip.Checksum;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** How a store meets failed syncs, full disks, crashes and errors on its own threads. */
class StoreFaultTest extends SimulatedDiskFixture {

    @Test
    void aFailedSyncIsFinalAndItsDataIsRewrittenByRecovery() throws IOException {
        byte[] data = Io.random(1, 65_536);
        try (Store store = disk.openStore(CACHE)) {
            Volume volume = Io.create(store, WRITE_BACK);
            disk.slots.syncFails = true;
            Io.write(volume, 0, data).succeeds();
            assertThat(Io.flush(volume).status()).isEqualTo(Status.UNAVAILABLE);

            disk.slots.syncFails = false;
            assertThat(Io.flush(volume).status()).isEqualTo(Status.UNAVAILABLE);
            assertThat(Io.write(volume, 0, data).status()).isEqualTo(Status.UNAVAILABLE);
            assertThat(volume.isReady()).isFalse();
            assertThatThrownBy(() -> Io.create(store, DURABLE)).hasMessageContaining("simulated fsync failure");
        }
        disk.openStore(CACHE).close();
        disk.cutPower(new Random(1));

        try (Store store = disk.openStore(CACHE)) {
            assertThat(Io.read(store.find(2).orElseThrow(), 0, data.length).bytes())
                    .isEqualTo(data);
        }
    }

    @Test
    void aRepairedBlockIsOnDiskThoughNothingElseHasChanged() throws IOException {
        byte[] data = Io.random(1, 4096);
        try (Store store = disk.openStore(CACHE)) {
            Io.write(Io.create(store, DURABLE), 0, data).succeeds();
        }
        try (Store store = disk.openStore(CACHE)) {
            disk.slots.rot(data, new byte[4096]);
            assertThat(disk.slots.hasOnDisk(data)).isFalse();

            store.replicaAccess().repair(DURABLE.id(), 0, () -> data);
            assertThat(disk.slots.hasOnDisk(data)).isTrue();
        }
    }

    @Test
    void anOutdatedBlockIsNoticedEvenIfItEndsInItsOwnChecksum() throws IOException {
        List<Checksum> kinds = List.of(new CRC32C(), new CRC32());
        try (Store store = disk.openStore(CACHE)) {
            Volume volume = Io.create(store, DURABLE);
            for (int i = 0; i < kinds.size(); i++) {
                Io.write(volume, i * 4096L, Io.endingInOwn(kinds.get(i), 2)).succeeds();
            }
        }
        kinds.forEach(kind -> disk.slots.rot(Io.endingInOwn(kind, 2), Io.endingInOwn(kind, 1)));

        try (Store store = disk.openStore(CACHE)) {
            Volume volume = store.find(DURABLE.id()).orElseThrow();
            for (int i = 0; i < kinds.size(); i++) {
                assertThat(Io.read(volume, i * 4096L, 4096).status()).isEqualTo(Status.DAMAGED);
            }
        }
    }

    @Test
    void aFullDiskRefusesOnlyWrites() throws IOException {
        byte[] data = Io.random(1, 8192);
        try (Store store = disk.openStore(CACHE)) {
            Volume volume = Io.create(store, DURABLE);
            Io.create(store, WRITE_BACK);
            Io.write(volume, 0, data).succeeds();
            disk.full = true;

            assertThat(Io.write(volume, 0, Io.random(2, 8192)).status()).isEqualTo(Status.NO_SPACE);
            assertThat(Io.read(volume, 0, 8192).bytes()).isEqualTo(data);
            Io.discard(volume, 0, 4096).succeeds();
            store.apply(new StoreChange.Delete(List.of(WRITE_BACK.id()), 0));

            disk.full = false;
            Io.write(volume, 0, data).succeeds();
        }
    }

    @Test
    void aWriteThatTheFileSystemRefusesTakesNoDiscardOrFlushWithIt() throws IOException {
        byte[] data = Io.random(1, 8192);
        try (Store store = disk.openStore(CACHE)) {
            Volume volume = Io.create(store, WRITE_BACK);
            Io.write(volume, 0, data).succeeds();
            List<Io> batch;
            SimulatedDisk stalled = disk;
            synchronized (stalled) {
                disk.slots.overQuota = true;
                Io.write(volume, 0, Io.random(2, 4096));
                batch = List.of(
                        Io.write(volume, 0, Io.random(3, 4096)),
                        Io.flush(volume),
                        Io.write(volume, 0, Io.random(4, 4096)),
                        Io.discard(volume, 4096, 4096));
            }

            assertThat(batch).map(Io::status).containsExactly(Status.NO_SPACE, Status.OK, Status.NO_SPACE, Status.OK);
            assertThat(Io.read(volume, 0, 8192).bytes()).isEqualTo(Arrays.copyOf(Arrays.copyOf(data, 4096), 8192));
        }
    }

    @Test
    void aStopSyncsWhatWasWrittenWhileACheckpointWaitedForRoom() throws Exception {
        byte[] data = Io.random(1, 65_536);
        Store store = disk.openStore(CACHE);
        Volume volume = Io.create(store, WRITE_BACK);
        disk.slots.syncGate = new CompletableFuture<>();
        Io.write(volume, 0, Io.random(2, 4096)).succeeds();
        disk.journal.overQuota = true;
        disk.slots.syncGate.complete(true);
        assertThatThrownBy(() -> store.apply(new StoreChange.Snapshot(Map.of(9L, WRITE_BACK.id()))))
                .hasMessageContaining("checkpoint");
        CompletableFuture<Boolean> retry = new CompletableFuture<>();
        disk.journal.syncGate = retry;
        disk.journal.overQuota = false;
        await().until(() -> retry.getNumberOfDependents() > 0);

        Io.write(volume, 0, data).succeeds();
        FutureTask<Boolean> closed = new FutureTask<>(() -> {
            store.close();
            return store.isSynced();
        });
        Thread closer = new Thread(closed);
        closer.start();
        await().until(() -> Stream.of(closer.getStackTrace())
                .anyMatch(call -> call.getClassName().equals(Syncer.class.getName())));
        retry.complete(true);
        assertThat(closed.get()).isTrue();

        disk.cutPower(new Random(1));
        try (Store reopened = disk.openStore(CACHE)) {
            assertThat(Io.read(reopened.find(WRITE_BACK.id()).orElseThrow(), 0, data.length)
                            .bytes())
                    .isEqualTo(data);
        }
    }

    @Test
    void aSyncThatTheDiskOnlyClaimedIsNoticedAtTheNextStart() throws IOException {
        byte[] data = Io.random(1, 4096);
        try (Store store = disk.openStore(CACHE)) {
            Volume kept = Io.create(store, DURABLE);
            disk.skipMetadataSyncs = true;
            Io.write(Io.create(store, WRITE_BACK), 0, data).succeeds();
            Io.write(kept, 0, data).succeeds();
            disk.dieAfter(0);
        }
        disk.loseUnsyncedMetadata();

        assertThatThrownBy(() -> disk.openStore(CACHE)).isInstanceOf(StoreDamagedException.class);
    }

    @Test
    void aDeletedVolumeIsReclaimedEvenAcrossACrash() throws IOException {
        try (Store store = disk.openStore(CACHE)) {
            Volume volume = Io.create(store, WRITE_BACK);
            for (int i = 0; i < 20; i++) {
                Io.write(volume, i * (50L << 20), Io.random(i, 1 << 20)).succeeds();
            }
            store.apply(new StoreChange.Delete(List.of(WRITE_BACK.id()), 0));
            disk.dieAfter(0);
            assertThat(Io.read(volume, 0, 4096).status()).isEqualTo(Status.UNAVAILABLE);
        }
        disk.cutPower(new Random(1));

        try (Store store = disk.openStore(CACHE)) {
            assertThat(store.find(WRITE_BACK.id())).isEmpty();
            await().atMost(Duration.ofSeconds(60)).until(() -> disk.slots.backed() == 0);
            for (byte kind : new byte[] {Keys.VOLUME, Keys.MAP, Keys.EPOCH, Keys.TREE, Keys.ALLOCATION_GROUP}) {
                disk.metadata.scan(Keys.of(kind), Keys.end(kind), (key, value) -> {
                    throw new AssertionError("left behind: " + HexFormat.of().formatHex(key));
                });
            }
        }
    }

    @Test
    void aVolumeMadeAfterAnAbandonedChangeKeepsItsWritesThroughACrash() throws IOException {
        byte[] data = Io.random(1, 4096);
        try (Store store = disk.openStore(CACHE)) {
            Volume volume = Io.create(store, WRITE_BACK);
            Io refused;
            SimulatedDisk stalled = disk;
            synchronized (stalled) {
                Io.write(volume, 0, data);
                Io.write(volume, 4096, data);
                refused = new Io(volume, VolumeIo.Op.COMPARE_AND_WRITE, 1 << 20, 512, Io.random(2, 1024), false);
            }
            assertThat(refused.status()).isEqualTo(Status.MISCOMPARE);
            Io.create(store, DURABLE);
            disk.dieAfter(0);
        }
        disk.revive();
        try (Store store = disk.openStore(CACHE)) {
            Io.write(store.find(DURABLE.id()).orElseThrow(), 0, data).succeeds();
        }
        try (Store store = disk.openStore(CACHE)) {
            assertThat(Io.read(store.find(DURABLE.id()).orElseThrow(), 0, 4096).bytes())
                    .isEqualTo(data);
        }
    }

    @Test
    void aChangeThatIsHeldUpBlocksNoRevocationAndIsResumed() throws IOException {
        try (Store store = disk.openStore(CACHE)) {
            AtomicBoolean full = new AtomicBoolean();
            Catalog catalog = new Catalog(store, intercept(store, change -> {
                if (full.get()) {
                    throw new NoSpaceException("write a checkpoint");
                }
            }));
            catalog.apply(new VolumeChanges.Create("a", Catalog.newWwid(), 8192, 512, false, null, Placement.DEFAULT));
            catalog.apply(new AccessChanges.AddGrant("a", new Export.Grant(null, false), null, null));
            full.set(true);
            assertThatThrownBy(() -> catalog.apply(new VolumeChanges.Resize("a", 16_384, false)))
                    .hasMessageContaining("the change is recorded");
            assertThat(catalog.apply(new AccessChanges.DeleteExport("a"))).isTrue();
            full.set(false);
            assertThat(catalog.finishPendingIntents()).isNull();
            assertThat(catalog.volume(catalog.state().volume("a")).spec().size())
                    .isEqualTo(16_384);
        }
    }

    @Test
    void aRestoreThatAPowerCutInterruptsAtItsLastStepIsWhole() throws IOException {
        byte[] data = Io.random(1, 65_536);
        try (Store store = disk.openStore(CACHE)) {
            StoredVolumes dying = intercept(store, change -> {
                if (change instanceof StoreChange.Snapshot) {
                    disk.dieAfter(0);
                }
            });
            Backups backups = new Backups(new Catalog(store, dying), store, volume -> {});

            assertThatThrownBy(() -> backups.restore(
                            "a",
                            BackupHeader.ofImage(data.length, 512, false),
                            false,
                            Placement.DEFAULT,
                            sink -> sink.data(0, ByteBuffer.wrap(data))))
                    .hasMessageContaining("the change is recorded");
        }
        disk.cutPower(new Random(1));

        try (Store store = disk.openStore(CACHE)) {
            Catalog catalog = new Catalog(store, store);
            assertThat(Io.read(catalog.volume(catalog.state().volume("a")), 0, data.length)
                            .bytes())
                    .isEqualTo(data);
        }
    }

    private interface Interceptor {
        void before(StoreChange change) throws IOException;
    }

    private static StoredVolumes intercept(Store store, Interceptor interceptor) {
        return (StoredVolumes) java.lang.reflect.Proxy.newProxyInstance(
                StoredVolumes.class.getClassLoader(),
                new Class<?>[] {StoredVolumes.class},
                (proxy, method, arguments) -> {
                    if (method.getName().equals("apply")) {
                        interceptor.before((StoreChange) arguments[0]);
                    }
                    try {
                        return method.invoke(store, arguments);
                    } catch (java.lang.reflect.InvocationTargetException e) {
                        throw e.getCause();
                    }
                });
    }

    @Test
    void theCheckFindsALeakedSlotAndOneThatIsAlsoFree() throws IOException {
        try (Store store = disk.openStore(CACHE)) {
            Io.write(Io.create(store, DURABLE), 0, Io.random(1, 8192)).succeeds();
        }
        List<String> problems = new ArrayList<>();
        try (Store store = disk.recover(CACHE)) {
            disk.metadata.write(new MetadataBatch().put(Keys.of(Keys.ALLOCATION_GROUP, 0), new byte[] {0b110}));
            store.check(problems::add, CrashModel.NO_DAMAGE);
        }
        assertThat(problems).containsExactly("slot 0 is in use, and also free", "slot 2 is leaked");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aSyncOrAWriteThatHangsShowsWhileItDoes(boolean sync) throws IOException {
        try (Store store = disk.openStore(CACHE)) {
            Volume volume = Io.create(store, DURABLE);
            Io stuck;
            Volume cached = Io.create(store, WRITE_BACK);
            Io.write(cached, 0, Io.random(1, 4096)).succeeds();
            SimulatedDisk stalled = disk;
            synchronized (stalled) {
                stuck = sync ? Io.flush(volume) : Io.write(volume, 0, Io.random(1, 4096));
                await().until(() -> store.condition().busy().toMillis() > 50);
            }
            stuck.succeeds();
            await().until(() -> store.condition().busy().isZero());
        }
    }

    @Test
    void aClosedStoreIsNotKeptByTheThreadsThatReadIt() throws IOException {
        WeakReference<Store> closed = new WeakReference<>(readAndClose());

        await().until(() -> {
            System.gc();
            return closed.refersTo(null);
        });
    }

    private Store readAndClose() throws IOException {
        try (Store store = disk.openStore(CACHE)) {
            Volume volume = Io.create(store, DURABLE);
            Io.write(volume, 0, Io.random(1, 4096)).succeeds();
            Io.read(volume, 0, 4096).succeeds();
            return store;
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void anErrorOnAStoresThreadLeavesNobodyWaiting(boolean onWriter) throws IOException {
        try (Store store = disk.openStore(CACHE)) {
            Volume volume = Io.create(store, DURABLE);
            (onWriter ? disk.journal : disk.slots).writeError = new OutOfMemoryError("simulated");
            assertThat(Io.write(volume, 0, Io.random(1, 65_536)).status()).isEqualTo(Status.UNAVAILABLE);
            assertThatThrownBy(() -> Io.create(store, WRITE_BACK)).hasMessageContaining("OutOfMemoryError");
        }
    }

    @Test
    void whatReachesAClosedStoreGetsAnError() throws IOException {
        Store store = disk.openStore(CACHE);
        Volume volume = Io.create(store, DURABLE);
        store.close();
        assertThat(Io.write(volume, 0, Io.random(1, 4096)).status()).isEqualTo(Status.UNAVAILABLE);
        assertThat(Io.read(volume, 0, 4096).status()).isEqualTo(Status.UNAVAILABLE);
        assertThatThrownBy(() -> Io.create(store, WRITE_BACK)).isInstanceOf(StoreClosedException.class);
    }
}
