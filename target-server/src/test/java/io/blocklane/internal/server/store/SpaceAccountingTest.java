package io.blocklane.internal.server.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeSpec;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** The space that volumes, snapshots and clones hold. */
class SpaceAccountingTest extends SimulatedDiskFixture {
    private static final int MIB = 1 << 20;
    private static final long SNAPSHOT = 3;
    private static final VolumeSpec CLONE = new VolumeSpec(4, WRITE_BACK.size(), 512, true);

    @Test
    void whatEveryCloneHasOverwrittenIsFreed() throws IOException {
        try (Store store = disk.openStore(CACHE)) {
            Volume origin = Io.create(store, WRITE_BACK);
            Io.write(origin, 0, Io.random(1, MIB)).succeeds();
            Io.write(origin, MIB, Io.random(2, MIB)).succeeds();
            store.apply(new StoreChange.Snapshot(Map.of(SNAPSHOT, WRITE_BACK.id())));
            store.apply(new StoreChange.Branch(CLONE, SNAPSHOT));
            store.apply(new StoreChange.Delete(List.of(SNAPSHOT), WRITE_BACK.id()));

            Io.write(origin, 0, Io.random(3, MIB)).succeeds();
            assertThat(store.space().used()).isEqualTo(3 * MIB);
            Io.write(store.find(CLONE.id()).orElseThrow(), 0, Io.random(4, MIB)).succeeds();

            // A snapshot of no volume only forces a checkpoint.
            store.apply(new StoreChange.Snapshot(Map.of()));
            await().until(() -> store.space().used() == 3 * MIB);
        }
    }
}
