package io.blocklane.internal.target.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.target.volume.Volume;
import io.blocklane.internal.target.volume.VolumeChange;
import io.blocklane.internal.target.volume.VolumeIo.Status;
import io.blocklane.internal.target.volume.VolumeSpec;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StoreFaultTest {
    private static final long CACHE = 1 << 20;
    private static final VolumeSpec DURABLE = new VolumeSpec(1, 1L << 30, 512, false);
    private static final VolumeSpec WRITE_BACK = new VolumeSpec(2, 1L << 30, 512, true);

    private SimulatedDisk disk;

    @BeforeEach
    void makeDisk(@TempDir Path directory) {
        disk = new SimulatedDisk(directory);
    }

    @Test
    void aFailedSyncIsFinalAndItsDataIsRewrittenByRecovery() throws IOException {
        byte[] data = Io.random(1, 65_536);
        try (Store store = disk.openStore(CACHE)) {
            Volume volume = Io.create(store, WRITE_BACK);
            disk.slotSyncFails = true;
            Io.write(volume, 0, data).succeeds();
            assertThat(Io.flush(volume).status()).isEqualTo(Status.UNAVAILABLE);

            disk.slotSyncFails = false;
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
            store.apply(new VolumeChange.Delete(List.of(WRITE_BACK.id()), 0));

            disk.full = false;
            Io.write(volume, 0, data).succeeds();
        }
    }

    @Test
    void concurrentDurableWritesShareSyncs() throws IOException {
        try (Store store = disk.openStore(CACHE)) {
            Volume volume = Io.create(store, DURABLE);
            List<Io> writes;
            int before;
            SimulatedDisk stalled = disk;
            synchronized (stalled) {
                before = disk.logSyncs;
                writes = IntStream.range(0, 100)
                        .mapToObj(i -> Io.write(volume, i * 4096L, Io.random(i, 4096)))
                        .toList();
            }
            writes.forEach(Io::succeeds);

            assertThat(disk.logSyncs - before).isBetween(1, 5);
        }
    }

    @Test
    void aDeletedVolumeIsReclaimedEvenAcrossACrash() throws IOException {
        try (Store store = disk.openStore(CACHE)) {
            Volume volume = Io.create(store, WRITE_BACK);
            for (int i = 0; i < 20; i++) {
                Io.write(volume, i * (50L << 20), Io.random(i, 1 << 20)).succeeds();
            }
            store.apply(new VolumeChange.Delete(List.of(WRITE_BACK.id()), 0));
            disk.dieAfter(0);
            assertThat(Io.read(volume, 0, 4096).status()).isEqualTo(Status.UNAVAILABLE);
        }
        disk.cutPower(new Random(1));

        try (Store store = disk.openStore(CACHE)) {
            assertThat(store.find(WRITE_BACK.id())).isEmpty();
            await().atMost(Duration.ofSeconds(60)).until(() -> disk.backedSlots() == 0);
            for (byte kind : new byte[] {Keys.VOLUME, Keys.MAP, Keys.EPOCH, Keys.FAMILY, Keys.ZONE}) {
                disk.metadata.scan(Keys.of(kind), Keys.end(kind), (key, value) -> {
                    throw new AssertionError("left behind: " + HexFormat.of().formatHex(key));
                });
            }
        }
    }

    @Test
    void theCheckFindsALeakedSlotAndOneThatIsAlsoFree() throws IOException {
        try (Store store = disk.openStore(CACHE)) {
            Io.write(Io.create(store, DURABLE), 0, Io.random(1, 8192)).succeeds();
        }
        List<String> problems = new ArrayList<>();
        try (Store store = disk.recover(CACHE)) {
            disk.metadata.write(new Changes().put(Keys.of(Keys.ZONE, 0), new byte[] {0b110}));
            store.check(problems::add, CrashModel.NO_DAMAGE);
        }
        assertThat(problems).containsExactly("slot 0 is in use, and also free", "slot 2 is leaked");
    }
}
