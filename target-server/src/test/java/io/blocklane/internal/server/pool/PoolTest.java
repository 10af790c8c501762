package io.blocklane.internal.server.pool;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.blocklane.internal.server.copy.IoBatch;
import io.blocklane.internal.server.pool.drive.Detached;
import io.blocklane.internal.server.store.Store;
import io.blocklane.internal.server.volume.BlockingIo;
import io.blocklane.internal.server.volume.DriveChoice;
import io.blocklane.internal.server.volume.Drives;
import io.blocklane.internal.server.volume.SpaceLimit;
import io.blocklane.internal.server.volume.StoreChange;
import io.blocklane.internal.server.volume.Volume;
import io.blocklane.internal.server.volume.VolumeIo;
import io.blocklane.internal.server.volume.VolumeSpec;
import io.blocklane.internal.server.volume.Volumes;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Rare states of a pool that need a hand on its simulated drives. */
class PoolTest {
    private static final int BLOCK = Volume.PHYSICAL_BLOCK;
    private static final long VOLUME = 1;
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    private SimulatedMachine machine;
    private Pool pool;

    @BeforeEach
    void start(@TempDir Path directory) throws IOException {
        machine = new SimulatedMachine(directory, new HashMap<>());
        open();
        pool.add("b", machine.pathOf("b"));
        pool.add("c", machine.pathOf("c"));
    }

    @AfterEach
    void stop() throws IOException {
        pool.close();
    }

    private void open() throws IOException {
        pool = new Pool(machine.options());
        pool.start();
    }

    private static VolumeSpec spec(long id) {
        return new VolumeSpec(id, 1 << 20, 512, false);
    }

    private void create(long id, String... drives) throws IOException {
        pool.apply(new StoreChange.Create(spec(id), new DriveChoice(List.of(drives), drives.length, 0)));
        write(pool.find(id).orElseThrow(), 1);
    }

    private static void write(Volume volume, long value) throws IOException {
        new BlockingIo(volume, BLOCK).write(0, ByteBuffer.allocate(BLOCK).putLong(0, value));
    }

    private Drives.Copies copiesOf(long id) {
        return pool.copiesOf(List.of(id)).orElseThrow();
    }

    private void awaitRedundancy(long id) {
        await().atMost(PATIENCE).until(() -> copiesOf(id).redundancy() == Drives.Redundancy.OK);
    }

    private static boolean isWithin(String method) {
        return StackWalker.getInstance()
                .walk(frames -> frames.anyMatch(frame -> frame.getMethodName().equals(method)));
    }

    @Test
    void copiesThatAScrubFoundDifferentStayDegradedAndAreReadOneWay() throws IOException {
        create(VOLUME, "b", "c");
        pool.close();
        try (Store store = machine.open(machine.pathOf("c"), machine.options().store())) {
            write(store.find(VOLUME).orElseThrow(), 2);
        }
        open();
        pool.scrub(new Volumes.ScrubVisitor() {
            @Override
            public void checked(int bytes) {}

            @Override
            public void damaged(long id, long offset) {}
        });
        pool.close();
        open();

        assertThat(copiesOf(VOLUME).problem()).contains("its copies differ");
        IoBatch reads = new IoBatch(BLOCK * 64);
        for (int i = 0; i < 64; i++) {
            reads.add(pool.find(VOLUME).orElseThrow(), VolumeIo.Op.READ, 0, BLOCK, i * BLOCK, false);
        }
        assertThat(reads.run()).allMatch(read -> read.data().slice(0, BLOCK).getLong() == 1);

        pool.place(List.of(VOLUME), List.of("c"), 1, null);
        awaitRedundancy(VOLUME);
        assertThat(new BlockingIo(pool.find(VOLUME).orElseThrow(), BLOCK)
                        .read(0, BLOCK)
                        .getLong())
                .isEqualTo(2);
    }

    @Test
    void aMoveEndsAmidSnapshotsAndKeepsNoneWaitingWhileItComparesTheCopies() throws IOException {
        create(VOLUME, "b");
        AtomicLong snapshots = new AtomicLong(VOLUME);
        AtomicBoolean waited = new AtomicBoolean();
        machine.disk("c").beforeMetadataRead = () -> {
            if (isWithin("digests") && !waited.get()) {
                CompletableFuture<Boolean> snapshot = Detached.start(() -> {
                    pool.apply(new StoreChange.Snapshot(Map.of(snapshots.incrementAndGet(), VOLUME)));
                    return true;
                });
                waited.set(
                        !snapshot.completeOnTimeout(false, 10, TimeUnit.SECONDS).join());
            }
        };

        pool.place(List.of(VOLUME), List.of("c"), 1, null);
        awaitRedundancy(VOLUME);

        assertThat(snapshots).hasValueGreaterThan(VOLUME);
        assertThat(waited).isFalse();
    }

    @Test
    void aWriteNearTheSpaceLimitDoesNotWaitForAHungLookupOfItsGrowth() throws IOException {
        create(VOLUME, "b", "c");
        pool.close();
        open();
        pool.limit(new SpaceLimit(16 << 20, 80));
        CompletableFuture<Boolean> recovery = new CompletableFuture<>();
        machine.disk("b").beforeMetadataRead = () -> {
            if (isWithin("growthFromWrite")) {
                recovery.join();
            }
        };

        CompletableFuture<Boolean> written = Detached.start(() -> {
            write(pool.find(VOLUME).orElseThrow(), 2);
            return true;
        });
        try {
            assertThat(written).succeedsWithin(PATIENCE);
            assertThat(recovery.getNumberOfDependents())
                    .as("the lookups that hang")
                    .isOne();
        } finally {
            recovery.complete(true);
        }
    }

    @Test
    void aRollbackLeavesTheSnapshotsClonesTheirMirror() throws IOException {
        long snapshot = 2;
        long clone = 3;
        long restored = 4;
        long restoredSnapshot = 5;
        create(VOLUME, "b");
        pool.apply(new StoreChange.Snapshot(Map.of(snapshot, VOLUME)));
        pool.apply(new StoreChange.Branch(spec(clone), snapshot));
        create(restored, "b");
        pool.apply(new StoreChange.Snapshot(Map.of(restoredSnapshot, restored)));
        pool.apply(new StoreChange.Branch(spec(VOLUME), restoredSnapshot));
        pool.place(List.of(clone), List.of(), 2, null);

        pool.apply(new StoreChange.Branch(spec(VOLUME), snapshot));

        assertThat(copiesOf(clone).wanted()).hasSize(2);
    }
}
