package io.blocklane.internal.target.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.target.volume.Volume;
import io.blocklane.internal.target.volume.VolumeIo.Status;
import io.blocklane.internal.target.volume.VolumeSpec;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class StoreFaultTest {
    private static final long CACHE = 1 << 20;
    private static final VolumeSpec DURABLE = new VolumeSpec(1, 1L << 30, 512, false);
    private static final VolumeSpec WRITE_BACK = new VolumeSpec(2, 1L << 30, 512, true);

    private final SimulatedDisk disk = new SimulatedDisk();

    @Test
    void aFailedSyncIsFinalAndItsDataIsRewrittenByRecovery() throws IOException {
        byte[] data = Io.random(1, 65_536);
        try (Store store = disk.openStore(CACHE)) {
            Volume volume = store.create(WRITE_BACK);
            disk.slotSyncFails = true;
            Io.write(volume, 0, data).succeeds();
            assertThat(Io.flush(volume).status()).isEqualTo(Status.UNAVAILABLE);

            disk.slotSyncFails = false;
            assertThat(Io.flush(volume).status()).isEqualTo(Status.UNAVAILABLE);
            assertThat(Io.write(volume, 0, data).status()).isEqualTo(Status.UNAVAILABLE);
            assertThat(volume.isReady()).isFalse();
            assertThatThrownBy(() -> store.create(DURABLE)).hasMessageContaining("simulated fsync failure");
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
            Volume volume = store.create(DURABLE);
            store.create(WRITE_BACK);
            Io.write(volume, 0, data).succeeds();
            disk.full = true;

            assertThat(Io.write(volume, 0, Io.random(2, 8192)).status()).isEqualTo(Status.NO_SPACE);
            assertThat(Io.read(volume, 0, 8192).bytes()).isEqualTo(data);
            Io.discard(volume, 0, 4096).succeeds();
            store.delete(WRITE_BACK.id());

            disk.full = false;
            Io.write(volume, 0, data).succeeds();
        }
    }

    @Test
    void concurrentDurableWritesShareSyncs() throws IOException {
        try (Store store = disk.openStore(CACHE)) {
            Volume volume = store.create(DURABLE);
            List<Io> writes;
            int before;
            synchronized (disk) {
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
            Volume volume = store.create(WRITE_BACK);
            for (int i = 0; i < 20; i++) {
                Io.write(volume, i * (50L << 20), Io.random(i, 1 << 20)).succeeds();
            }
            store.delete(WRITE_BACK.id());
            disk.dieAfter(7);
            assertThat(Io.read(volume, 0, 4096).status()).isEqualTo(Status.UNAVAILABLE);
        }
        disk.cutPower(new Random(1));

        try (Store store = disk.openStore(CACHE)) {
            assertThat(store.find(WRITE_BACK.id())).isEmpty();
            await().atMost(Duration.ofSeconds(60)).until(() -> disk.backedSlots() == 0);
        }
        for (byte kind : new byte[] {Keys.VOLUME, Keys.MAP, Keys.EPOCH, Keys.USAGE, Keys.ZONE}) {
            disk.metadata.scan(Keys.of(kind), Keys.end(kind), (key, value) -> {
                throw new AssertionError("left behind: " + HexFormat.of().formatHex(key));
            });
        }
    }

    @Test
    void aChildEpochSeesItsParentAndLeavesItsSlotsAlone() throws IOException {
        byte[] old = Io.random(1, 3 * 4096);
        byte[] fresh = Io.random(2, 4096);
        Volume parent;
        try (Store store = disk.openStore(CACHE)) {
            parent = store.create(DURABLE);
            Io.write(parent, 0, old).succeeds();
        }
        long birth = disk.metadata.getNumber(Keys.CHECKPOINT) + 1;
        Changes branch = new Changes();
        Lineage.putEpoch(branch, 1, 2, 1, birth);
        StoredVolume child = new StoredVolume(null, WRITE_BACK, new Lineage(1, 2, birth, Set.of(1L, 2L)));
        disk.metadata.write(branch.put(Keys.of(Keys.VOLUME, 2), child.encode(false)));

        try (Store store = disk.openStore(CACHE)) {
            Io.write(store.find(2).orElseThrow(), 0, fresh).succeeds();
            Io.discard(store.find(2).orElseThrow(), 4096, 4096).succeeds();
        }

        try (Store store = disk.openStore(CACHE)) {
            Io.write(store.find(2).orElseThrow(), 1 << 20, Io.random(3, 65_536)).succeeds();
            byte[] expected = ByteBuffer.allocate(old.length)
                    .put(fresh)
                    .put(8192, old, 8192, 4096)
                    .array();
            assertThat(Io.read(store.find(2).orElseThrow(), 0, old.length).bytes())
                    .isEqualTo(expected);
            assertThat(Io.read(store.find(1).orElseThrow(), 0, old.length).bytes())
                    .isEqualTo(old);
        }
    }
}
