package io.blocklane.internal.server.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.device.BlockCache;
import io.blocklane.internal.server.store.device.DataDirectory;
import io.blocklane.internal.server.store.metadata.Keys;
import io.blocklane.internal.server.store.metadata.Metadata;
import io.blocklane.internal.server.store.metadata.MetadataBatch;
import io.blocklane.internal.server.store.metadata.RocksMetadata;
import io.blocklane.internal.server.store.snapshot.Layer;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Accepting a loss, in metadata that has lost keys or has old ones. */
class StoreSalvageTest {
    private static final StoreOptions OPTIONS =
            new StoreOptions(1 << 20, new BlockCache(1 << 20), true, 1 << 20, 2, Duration.ZERO);
    private static final int PAGE_BYTES = Layer.ENTRIES * Block.SIZE;
    private static final int PAGES = 4;
    private static final int BLOCKS_PER_PAGE = 3;

    @TempDir
    private Path directory;

    /** Each block says where it belongs, so one that turns up elsewhere is noticed. */
    private static byte[] content(long offset, long stamp) {
        return ByteBuffer.allocate(Block.SIZE).putLong(offset).putLong(stamp).array();
    }

    private static VolumeSpec spec(long id) {
        return new VolumeSpec(id, PAGES * PAGE_BYTES, 512, true);
    }

    private static long[] offsets() {
        return LongStream.range(0, PAGES * BLOCKS_PER_PAGE)
                .map(i -> i / BLOCKS_PER_PAGE * PAGE_BYTES + i % BLOCKS_PER_PAGE * Block.SIZE)
                .toArray();
    }

    private void live(Random random, AtomicLong ids) throws IOException {
        try (Store store = Store.open(directory, OPTIONS)) {
            Io.create(store, spec(ids.incrementAndGet()));
            for (int step = 0; step < 12; step++) {
                List<Long> all = store.replicaAccess().ids().stream().sorted().toList();
                long id = all.get(random.nextInt(all.size()));
                if (all.size() > 3 && random.nextInt(4) == 0) {
                    store.apply(new StoreChange.Delete(List.of(id), id));
                } else if (store.replicaAccess().isSnapshot(id)) {
                    long size = store.find(id).orElseThrow().spec().size();
                    store.apply(
                            new StoreChange.Branch(spec(ids.incrementAndGet()).withSize(size), id));
                } else {
                    scribble(store.find(id).orElseThrow(), random);
                    if (random.nextBoolean()) {
                        store.apply(new StoreChange.Snapshot(Map.of(ids.incrementAndGet(), id)));
                    }
                }
            }
        }
    }

    private static void scribble(Volume volume, Random random) {
        for (long offset : offsets()) {
            if (offset < volume.spec().size() && random.nextInt(3) == 0) {
                Io.write(volume, offset, content(offset, random.nextLong())).succeeds();
            }
        }
    }

    private SortedMap<byte[], byte[]> keys() throws IOException {
        SortedMap<byte[], byte[]> keys = new TreeMap<>(Arrays::compareUnsigned);
        try (Metadata metadata = RocksMetadata.readOnly(directory.resolve("metadata"))) {
            metadata.scan(new byte[0], Keys.afterAll(), (key, value) -> keys.put(key, value) == null);
        }
        return keys;
    }

    static LongStream seeds() {
        return LongStream.rangeClosed(1, Long.getLong("blocklane.salvages", 15));
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void anyMixOfOldNewAndMissingKeysBecomesASoundStore(long seed) throws IOException {
        Random random = new Random(seed);
        AtomicLong ids = new AtomicLong();
        live(random, ids);
        SortedMap<byte[], byte[]> mixed = keys();
        live(random, ids);
        keys().forEach((key, value) ->
                mixed.merge(key, value, (old, current) -> random.nextInt(4) == 0 ? old : current));
        MetadataBatch damage = new MetadataBatch();
        mixed.forEach((key, value) -> {
            if (random.nextInt(6) == 0) {
                damage.delete(key);
            } else {
                damage.put(key, value);
            }
        });
        try (Metadata metadata = new RocksMetadata(directory.resolve("metadata"), false, () -> {})) {
            metadata.write(damage);
        }

        StoreSalvage.acceptLoss(directory, OPTIONS);
        assertThatItIsSound();
        live(random, new AtomicLong(1000));
        assertThatItIsSound();
        try (Store store = Store.open(directory, OPTIONS)) {
            store.apply(new StoreChange.Delete(List.copyOf(store.replicaAccess().ids()), 1));
            await().pollInterval(Duration.ofMillis(5)).until(() -> store.space().used() == 0);
        }
    }

    private void assertThatItIsSound() throws IOException {
        assertThat(StoreSalvage.findLoss(directory)).isEmpty();
        try (Store store = Store.open(directory, OPTIONS)) {
            for (long id : store.replicaAccess().ids()) {
                Volume volume = store.find(id).orElseThrow();
                for (long offset : Arrays.stream(offsets())
                        .filter(at -> at < volume.spec().size())
                        .toArray()) {
                    Io read = Io.read(volume, offset, Block.SIZE);
                    if (read.status() != VolumeIo.Status.DAMAGED) {
                        assertThat(ByteBuffer.wrap(read.bytes()).getLong()).isIn(0L, offset);
                    }
                }
            }
        }
    }

    @Test
    void aCorruptBlockOfATableCostsOnlyTheKeysInIt() throws IOException {
        int pages = 3000;
        try (Store store = Store.open(directory, OPTIONS)) {
            Volume volume = Io.create(store, spec(1).withSize((long) pages * PAGE_BYTES));
            LongStream.range(0, pages)
                    .forEach(page -> Io.write(volume, page * PAGE_BYTES, content(page, 1))
                            .succeeds());
        }
        Path table = Directories.find(directory, "metadata/.*sst");
        Directories.flip(table, Files.size(table) / 2);
        assertThat(StoreSalvage.findLoss(directory))
                .get()
                .asString()
                .contains(table.getFileName().toString());

        StoreSalvage.acceptLoss(directory, OPTIONS);

        assertThat(directory.resolve("metadata.damaged"))
                .isDirectoryRecursivelyContaining(file -> file.endsWith(table.getFileName()));
        try (Store store = Store.open(directory, OPTIONS)) {
            Volume volume = store.find(1).orElseThrow();
            assertThat(LongStream.range(0, pages)
                            .filter(page -> Arrays.equals(
                                    Io.read(volume, page * PAGE_BYTES, Block.SIZE)
                                            .bytes(),
                                    content(page, 1)))
                            .count())
                    .isBetween(pages * 8L / 10, pages - 1L);
        }
    }

    @Test
    void aRunThatWasInterruptedAfterItHadRemovedTheOldMetadataCanBeRepeated() throws IOException {
        try (Store store = Store.open(directory, OPTIONS)) {
            Io.write(Io.create(store, spec(1)), 0, content(0, 1)).succeeds();
        }
        // The last step writes this file, and so fails.
        Path obstacle = Files.createDirectory(directory.resolve("FORMAT.new"));
        assertThatIOException().isThrownBy(() -> StoreSalvage.acceptLoss(directory, OPTIONS));
        Files.delete(obstacle);
        DataDirectory.clear(directory.resolve("metadata"));
        assertThat(StoreSalvage.findLoss(directory)).get().asString().contains("did not finish");

        StoreSalvage.acceptLoss(directory, OPTIONS);

        try (Store store = Store.open(directory, OPTIONS)) {
            assertThat(Io.read(store.find(1).orElseThrow(), 0, Block.SIZE).bytes())
                    .isEqualTo(content(0, 1));
        }
    }

    /** Makes volume 1 with one block, and its snapshot 2. Then deletes those keys of the metadata. */
    private void snapshotAVolumeAndDelete(Predicate<byte[]> lost) throws IOException {
        try (Store store = Store.open(directory, OPTIONS)) {
            Io.write(Io.create(store, spec(1)), 0, content(0, 1)).succeeds();
            store.apply(new StoreChange.Snapshot(Map.of(2L, 1L)));
        }
        MetadataBatch damage = new MetadataBatch();
        keys().keySet().stream().filter(lost).forEach(damage::delete);
        try (Metadata metadata = new RocksMetadata(directory.resolve("metadata"), false, () -> {})) {
            metadata.write(damage);
        }
    }

    @Test
    void aRepeatedRunStillNamesTheVolumesThatLostTheirOlderBlocks() throws IOException {
        snapshotAVolumeAndDelete(key -> Keys.kind(key) == Keys.EPOCH || Keys.kind(Keys.toggleSpare(key)) == Keys.EPOCH);
        Path obstacle = Files.createDirectory(directory.resolve("FORMAT.new"));
        assertThatIOException().isThrownBy(() -> StoreSalvage.acceptLoss(directory, OPTIONS));
        Files.delete(obstacle);

        assertThat(StoreSalvage.acceptLoss(directory, OPTIONS)).containsExactly(1L);
    }

    @Test
    void aSnapshotAndItsVolumeOutliveTheKeysThatLinkThem() throws IOException {
        snapshotAVolumeAndDelete(Keys::needsSpare);

        assertThat(StoreSalvage.acceptLoss(directory, OPTIONS)).isEmpty();

        try (Store store = Store.open(directory, OPTIONS)) {
            assertThat(store.replicaAccess().ids())
                    .containsOnly(1L, 2L)
                    .allSatisfy(id -> assertThat(Io.read(store.find(id).orElseThrow(), 0, Block.SIZE)
                                    .bytes())
                            .isEqualTo(content(0, 1)));
        }
    }

    @Test
    void deltasThatOnlyTheWriteAheadLogHoldsSurviveTheLossOfTheManifest(@TempDir Path folder) throws IOException {
        VolumeSpec spec = new VolumeSpec(1, 1 << 20, 512, false);
        Path killed = folder.resolve("killed");
        try (Store store = Store.open(folder.resolve("running"), OPTIONS)) {
            Volume volume = Io.create(store, spec);
            for (int block = 0; block < 4; block++) {
                Io.write(volume, block * 4096L, Io.random(block, 4096)).succeeds();
                store.apply(new StoreChange.Snapshot(Map.of()));
            }
            Directories.copy(folder.resolve("running"), killed);
        }
        Files.delete(Directories.find(killed, "metadata/MANIFEST.*"));

        StoreSalvage.acceptLoss(killed, OPTIONS);

        try (Store store = Store.open(killed, OPTIONS)) {
            for (int block = 0; block < 4; block++) {
                assertThat(Io.read(store.find(spec.id()).orElseThrow(), block * 4096L, 4096)
                                .bytes())
                        .isEqualTo(Io.random(block, 4096));
            }
        }
    }
}
