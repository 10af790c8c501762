package io.blocklane.internal.server.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.metadata.Keys;
import io.blocklane.internal.server.store.snapshot.Layer;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.Volume;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class DifferencesTest extends SimulatedDiskFixture {
    private static final int PAGES = 500;
    private static final long PAGE_BYTES = (long) Layer.ENTRIES * Block.SIZE;
    private static final long BASE = 10;
    private static final long MIDDLE = 11;
    private static final long LATEST = 12;
    private static final long EPOCH_OF_LATEST = 3;
    private static final int LAYER_COUNT_IN_EPOCH = 3;

    private static void write(Volume volume, long page) {
        Io.write(volume, page * PAGE_BYTES, Io.random(page, Block.SIZE)).succeeds();
    }

    private static void snapshot(Store store, long id) throws IOException {
        store.apply(new StoreChange.Snapshot(Map.of(id, WRITE_BACK.id())));
    }

    private static Volume fillAndSnapshot(Store store) throws IOException {
        Volume volume = Io.create(store, WRITE_BACK);
        IntStream.range(0, PAGES).forEach(page -> write(volume, page));
        snapshot(store, BASE);
        return volume;
    }

    private static List<Long> changedPages(Store store) throws IOException {
        List<Long> pages = new ArrayList<>();
        store.diff(LATEST, OptionalLong.of(BASE), (offset, length, hole) -> {
            if (length > 0) {
                pages.add(offset / PAGE_BYTES);
            }
        });
        return pages;
    }

    private long layersOfEpoch(long epoch) throws IOException {
        return ByteBuffer.wrap(disk.metadata.get(Keys.of(Keys.EPOCH, WRITE_BACK.id(), epoch)))
                .asLongBuffer()
                .get(LAYER_COUNT_IN_EPOCH);
    }

    @Test
    void onlyTheMapPagesThatChangedAreRead() throws IOException {
        try (Store store = disk.openStore(CACHE)) {
            Volume volume = fillAndSnapshot(store);
            write(volume, 7);
            snapshot(store, MIDDLE);
            write(volume, 8);
            write(volume, PAGES - 1);
            snapshot(store, LATEST);

            disk.scannedKeys.set(0);
            assertThat(changedPages(store)).containsExactly(7L, 8L, PAGES - 1L);
            assertThat(disk.scannedKeys).as("two layers of each of three pages").hasValue(6);
        }
    }

    @Test
    void changesAreFoundAfterTheirLayerIsFoldedIntoAnother() throws IOException {
        try (Store store = disk.openStore(CACHE)) {
            Volume volume = fillAndSnapshot(store);
            write(volume, 7);
            snapshot(store, MIDDLE);
            write(volume, 300);
            snapshot(store, LATEST);
            store.apply(new StoreChange.Delete(List.of(MIDDLE), WRITE_BACK.id()));
            await().until(() -> layersOfEpoch(EPOCH_OF_LATEST) == 1);

            assertThat(changedPages(store)).containsExactly(7L, 300L);
        }
    }

    @Test
    void changesFromBeforeARestartAreFound() throws IOException {
        try (Store store = disk.openStore(CACHE)) {
            write(fillAndSnapshot(store), 7);
        }
        try (Store store = disk.openStore(CACHE)) {
            Volume volume = store.find(WRITE_BACK.id()).orElseThrow();
            snapshot(store, MIDDLE);
            write(volume, 300);
            snapshot(store, LATEST);

            assertThat(changedPages(store)).containsExactly(7L, 300L);
        }
    }
}
