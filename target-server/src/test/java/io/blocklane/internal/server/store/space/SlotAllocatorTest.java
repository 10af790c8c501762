package io.blocklane.internal.server.store.space;

import static org.assertj.core.api.Assertions.assertThat;

import io.blocklane.internal.server.common.ThreadOwner;
import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.metadata.Checkpoint;
import io.blocklane.internal.server.store.metadata.CheckpointClock;
import io.blocklane.internal.server.store.metadata.RocksMetadata;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongPredicate;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SlotAllocatorTest {
    private static final int SLOTS = 16 * AllocationGroup.SLOTS;
    private static final int LARGE = 32;

    private RocksMetadata metadata;
    private SlotAllocator allocator;

    @BeforeEach
    void fill(@TempDir Path directory) throws IOException {
        metadata = new RocksMetadata(directory, true, () -> {});
        allocator = new SlotAllocator(metadata, new CheckpointClock(), new ThreadOwner("one thread"), 0);
        allocator.noteRoomOnDisk(1L << 40);
        for (int i = 0; i < SLOTS / LARGE; i++) {
            write(LARGE);
        }
    }

    @AfterEach
    void close() {
        metadata.close();
    }

    /** Returns the first slot of each run. */
    private List<Long> write(int blocks) throws IOException {
        List<Long> runs = new ArrayList<>();
        SlotRuns taken = new SlotRuns();
        allocator.take(blocks, taken);
        while (taken.left() > 0) {
            runs.add(taken.nextSlot());
            allocator.own(taken.nextSlot(), taken.use(blocks));
        }
        return runs;
    }

    private void free(LongPredicate which) throws IOException {
        for (long slot = 0; slot < SLOTS; slot++) {
            if (which.test(slot)) {
                allocator.retire(slot, 1, 1);
                allocator.freeRetired(1);
            }
        }
    }

    @Test
    void aLargeWritePassesOverTheGapsThatSmallOnesFill() throws IOException {
        free(slot -> slot % 4 == 0);

        assertThat(write(LARGE)).containsExactly((long) SLOTS);
        assertThat(write(2)).containsExactly(0L, 4L);
    }

    @Test
    void aLongRunIsUsedBeforeTheFilesGrow() throws IOException {
        free(slot -> slot % 4 == 0 || slot / LARGE == 1000);

        assertThat(write(LARGE)).containsExactly(1000L * LARGE);
    }

    @Test
    void gapsAreFilledOnceTheyAreMoreThanHalfAsMuchAsTheData() throws IOException {
        free(slot -> slot % 2 == 0);

        assertThat(write(LARGE)).hasSize(LARGE).allMatch(slot -> slot < SLOTS);
    }

    @Test
    void aWriteSearchesOnlyAFewGroupsAfterAStart() throws IOException {
        free(slot -> slot % 4 == 0);
        Checkpoint checkpoint = new Checkpoint(1);
        allocator.save(checkpoint);
        metadata.write(checkpoint.encode());
        allocator = new SlotAllocator(metadata, new CheckpointClock(), new ThreadOwner("one thread"), 0);
        allocator.noteRoomOnDisk(1L << 40);

        assertThat(write(LARGE)).hasSize(LARGE).allMatch(slot -> slot < AllocationGroup.SLOTS);
    }

    @Test
    void whatOverwritesLeaveIsPunchedOnlyAfterAQuietMinute() throws IOException {
        assertThat(allocator.groupsToPunch().stream()).isEmpty();
        free(slot -> slot == 0);

        for (int tick = 2; tick < 2 * PunchSchedule.TICKS_TO_KEEP; tick++) {
            assertThat(allocator.groupsToPunch().stream()).isEmpty();
        }
        assertThat(allocator.groupsToPunch().stream()).containsExactly(0);
    }

    @Test
    void aDiscardHasAllFreeSpacePunchedOnceItIsQuiet() throws IOException {
        assertThat(allocator.groupsToPunch().stream()).isEmpty();
        allocator.retire(AllocationGroup.SLOTS, 1, 1);
        allocator.noteShrunk();
        free(slot -> slot == 0);

        assertThat(allocator.groupsToPunch().stream()).isEmpty();
        assertThat(allocator.groupsToPunch().stream()).containsExactly(0, 1);
    }

    @Test
    void whatOverwritesLeaveIsNotKeptWhenTheDiskHasLittleRoom() throws IOException {
        assertThat(allocator.groupsToPunch().stream()).isEmpty();
        free(slot -> slot < AllocationGroup.SLOTS);
        allocator.noteRoomOnDisk((long) AllocationGroup.SLOTS * Block.SIZE);

        assertThat(allocator.groupsToPunch().stream()).isEmpty();
        assertThat(allocator.groupsToPunch().stream()).containsExactly(0);
    }

    @Test
    void gapsAreFilledWhenTheDiskHasLittleRoom() throws IOException {
        free(slot -> slot % 4 == 0);
        allocator.noteRoomOnDisk((long) SLOTS / 4 * Block.SIZE);

        assertThat(write(LARGE)).hasSize(LARGE).allMatch(slot -> slot < SLOTS);
    }
}
