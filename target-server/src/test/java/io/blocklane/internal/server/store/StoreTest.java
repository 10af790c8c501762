package io.blocklane.internal.server.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.server.store.device.BlockCache;
import io.blocklane.internal.server.store.map.MapPage;
import io.blocklane.internal.server.store.metadata.Keys;
import io.blocklane.internal.server.store.metadata.Metadata;
import io.blocklane.internal.server.store.metadata.RocksMetadata;
import io.blocklane.internal.server.store.snapshot.Layer;
import io.blocklane.internal.server.volume.Records;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo.Op;
import io.blocklane.internal.server.volume.VolumeIo.Status;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The store on real files and RocksDB. */
class StoreTest {
    private static final StoreOptions OPTIONS =
            new StoreOptions(1 << 20, new BlockCache(1 << 20), true, 1 << 20, 2, Duration.ZERO);
    private static final VolumeSpec HUGE = new VolumeSpec(1, 1L << 50, 512, true);

    @TempDir
    Path directory;

    @Test
    void dataAndRecordsSurviveAReopen() throws IOException {
        byte[] data = Io.random(1, 1 << 20);
        long offset = HUGE.size() - data.length - 512;
        try (Store store = Store.open(directory, OPTIONS)) {
            Io.write(Io.create(store, HUGE), offset, data).succeeds();
            store.commit(List.of(new Records.Put("a/1", "7"), new Records.Put("b/1", "")));
        }

        try (Store store = Store.open(directory, OPTIONS)) {
            Volume volume = store.find(1).orElseThrow();
            assertThat(volume.spec()).isEqualTo(HUGE);
            assertThat(Io.read(volume, offset, data.length).bytes()).isEqualTo(data);
            assertThat(Io.read(volume, 0, 4096).bytes()).containsOnly(0);
            assertThat(store.space(1, List.of()).live()).isEqualTo(data.length + 4096);
            assertThat(store.withPrefix("a/")).containsOnlyKeys("a/1");

            Io.discard(volume, HUGE.size() - Volume.MAX_DISCARD, Volume.MAX_DISCARD)
                    .succeeds();
            assertThat(store.space(1, List.of()).live()).isZero();
        }
    }

    @Test
    void theCacheLetsGoOfADeletedVolume() throws IOException {
        try (Store store = Store.open(directory, OPTIONS)) {
            WeakReference<Volume> volume = new WeakReference<>(Io.create(store, HUGE));
            Io.write(volume.get(), 0, Io.random(1, 4096)).succeeds();
            store.apply(new StoreChange.Delete(List.of(HUGE.id()), HUGE.id()));
            await().untilAsserted(() -> {
                System.gc();
                assertThat(volume.get()).isNull();
            });
        }
    }

    @Test
    void aFlippedBitFailsThatBlockAloneUntilItIsRewritten() throws IOException {
        byte[] data = Io.random(1, 3 * 4096);
        try (Store store = Store.open(directory, OPTIONS)) {
            Volume volume = Io.create(store, HUGE);
            Io.write(volume, 0, data).succeeds();
            try (FileChannel slots = FileChannel.open(directory.resolve("slots/0000"), StandardOpenOption.WRITE)) {
                slots.write(ByteBuffer.wrap(new byte[] {(byte) (data[5000] ^ 1)}), 5000);
            }

            assertThat(Io.read(volume, 4096, 512).status()).isEqualTo(Status.DAMAGED);
            assertThat(Io.read(volume, 0, data.length).status()).isEqualTo(Status.DAMAGED);
            assertThat(Io.write(volume, 4096, new byte[512]).status()).isEqualTo(Status.DAMAGED);
            Io.read(volume, 0, 4096).succeeds();
            Io.read(volume, 8192, 4096).succeeds();

            Io.write(volume, 4096, Arrays.copyOfRange(data, 4096, 8192)).succeeds();
            assertThat(Io.read(volume, 0, data.length).bytes()).isEqualTo(data);
        }
    }

    @Test
    void readsRacingWithSlotReuseAndEvictionNeverSeeAnotherBlock() throws Exception {
        int pages = 16;
        try (Store store = Store.open(
                directory,
                new StoreOptions(4 * MapPage.HEAP_BYTES, new BlockCache(1 << 20), true, 1 << 20, 4, Duration.ZERO))) {
            Volume volume = Io.create(store, HUGE);
            AtomicBoolean writing = new AtomicBoolean(true);
            CompletableFuture<Void> reader = CompletableFuture.runAsync(() -> {
                for (int page = 0; writing.get(); page = (page + 1) % pages) {
                    ByteBuffer seen = ByteBuffer.wrap(
                            Io.read(volume, page * (512L << 10), 256 << 10).bytes());
                    for (int at = 0; at < seen.capacity(); at += 4096) {
                        assertThat(seen.get(at)).isIn((byte) 0, (byte) (page + 1));
                    }
                }
            });
            for (int round = 0; round < 400; round++) {
                byte[] data = new byte[256 << 10];
                Arrays.fill(data, (byte) (round % pages + 1));
                new Io(volume, Op.WRITE, round % pages * (512L << 10), data.length, data, true).succeeds();
            }
            writing.set(false);
            reader.get();

            assertThat(Files.size(directory.resolve("slots/0000")))
                    .as("slots were reused")
                    .isLessThanOrEqualTo(32 << 20);
        }
    }

    /** A crash can leave the directory marked as format 1, and that format's release reads only a layer's first delta. */
    @Test
    void aMigrationStoresNoDeltasBeforeTheDirectoryHasItsNewFormat(@TempDir Path crashed) throws IOException {
        try (Store store = Store.open(directory, OPTIONS)) {
            Io.write(Io.create(store, HUGE), 0, Io.random(1, 4096)).succeeds();
        }
        try (Store store = Store.open(directory, OPTIONS)) {
            Volume volume = store.find(HUGE.id()).orElseThrow();
            Io.write(volume, 4096, Io.random(2, 4096)).succeeds();
            Io.flush(volume).succeeds();
            Directories.copy(directory, crashed.resolve("copy"));
        }
        Files.writeString(crashed.resolve("copy/FORMAT"), "blocklane store format 1\n");
        Store.open(crashed.resolve("copy"), OPTIONS).close();
        try (Metadata stored = RocksMetadata.readOnly(crashed.resolve("copy/metadata"))) {
            byte[] value = stored.get(Keys.of(Keys.MAP, HUGE.id(), 0, 1));
            assertThat(Layer.decode(value).hasBlock(1)).isTrue();
            assertThat(value).isEqualTo(Layer.decode(value).encode());
        }
    }

    @Test
    void aDirectoryInUseIsRefused() throws IOException {
        try (Store first = Store.open(directory, OPTIONS)) {
            assertThatThrownBy(() -> Store.open(directory, OPTIONS)).hasMessageContaining("another server is using");
        }
    }

    @Test
    void aNewerFormatIsRefusedUntouched() throws IOException {
        Path format = Files.writeString(directory.resolve("FORMAT"), "blocklane store format 3\n");

        assertThatThrownBy(() -> Store.open(directory, OPTIONS)).hasMessageContaining("has store format 3");
        assertThatThrownBy(() -> StoreDirectory.erase(directory)).hasMessageContaining("has store format 3");
        try (Stream<Path> files = Files.list(directory)) {
            assertThat(files).containsExactly(format);
        }
    }

    @Test
    void missingMetadataIsNotReplacedByAnEmptyStore() throws IOException {
        Store.open(directory, OPTIONS).close();
        Files.move(directory.resolve("metadata"), directory.resolve("elsewhere"));

        assertThatThrownBy(() -> Store.open(directory, OPTIONS)).hasMessageContaining("cannot open the metadata");
    }
}
