package io.blocklane.internal.os;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** On a real file, through the real kernel. */
class DiskQueueTest {
    private static final int BLOCK = 4096;

    /** Several times what the ring holds. */
    private static final int BLOCKS = 1000;

    private record OpenFile(int fd, AtomicInteger writes) implements DiskQueue.File {
        @Override
        public void noteWritten() {
            writes.incrementAndGet();
        }
    }

    private final BufferSlice memory = BufferSlice.allocateAligned(BLOCKS * BLOCK);
    private final List<Boolean> outcomes = new ArrayList<>();
    private DiskQueue queue;
    private OpenFile file;

    @BeforeEach
    void open(@TempDir Path directory) throws IOException {
        queue = new DiskQueue(() -> {});
        Path path = directory.resolve("file");
        file = new OpenFile(
                Libc.CALLS.open((path + "\0").getBytes(UTF_8), Libc.O_RDWR | Libc.O_CREAT | Libc.O_DIRECT, 0600),
                new AtomicInteger());
        Assumptions.assumeTrue(Files.getFileStore(directory).type().matches("ext4|xfs"), "it needs ext4 or XFS");
        for (int block = 0; block < BLOCKS; block++) {
            memory.buffer().putInt(block * BLOCK, block);
        }
        assertThat(Libc.CALLS.pwrite(file.fd(), memory.address(0, memory.length()), memory.length(), 0))
                .isEqualTo(memory.length());
    }

    @AfterEach
    void close() {
        queue.close();
        Libc.CALLS.close(file.fd());
    }

    /** Sleeps as a poller does, so it also shows that the event descriptor is signalled. */
    private void awaitOutcomes(int count) {
        PollSet events = new PollSet();
        events.add(queue.eventFd());
        for (queue.poll(); outcomes.size() < count; queue.poll()) {
            if (!queue.hasFinished()) {
                events.await(-1);
                queue.clearEvent();
            }
        }
    }

    @Test
    void moreReadsThanTheRingHoldsEachGetTheirOwnBlock() {
        for (int block = 0; block < BLOCKS; block++) {
            queue.add(
                    false,
                    file,
                    (BLOCKS - 1L - block) * BLOCK,
                    memory.address(block * BLOCK, BLOCK),
                    BLOCK,
                    outcomes::add);
        }
        awaitOutcomes(BLOCKS);
        assertThat(outcomes).containsOnly(true);
        assertThat(IntStream.range(0, BLOCKS))
                .allMatch(block -> memory.buffer().getInt(block * BLOCK) == BLOCKS - 1 - block);
    }

    @Test
    void aThreadThatIsNoPollerHasTheQueueOnlyUntilItsTransfersAreDone() {
        queue.runAndDrain(() -> IntStream.range(0, BLOCKS)
                .forEach(block -> DiskQueue.ofThisThread()
                        .add(
                                false,
                                file,
                                (long) block * BLOCK,
                                memory.address(block * BLOCK, BLOCK),
                                BLOCK,
                                outcomes::add)));
        assertThat(outcomes).hasSize(BLOCKS).containsOnly(true);
        assertThat(DiskQueue.ofThisThread()).isNull();
    }

    @Test
    void aShortOrRefusedTransferFailsAlone() {
        long address = memory.address(0, 2 * BLOCK);
        queue.add(false, file, (BLOCKS - 1L) * BLOCK, address, 2 * BLOCK, succeeded -> outcomes.add(!succeeded));
        queue.add(true, new OpenFile(-1, file.writes()), 0, address, BLOCK, succeeded -> outcomes.add(!succeeded));
        queue.add(false, file, 0, memory.address(2 * BLOCK, BLOCK), BLOCK, outcomes::add);
        awaitOutcomes(3);
        assertThat(outcomes).containsOnly(true);
        assertThat(file.writes()).hasValue(0);
    }

    @Test
    void closingFailsWhatIsLeft() {
        for (int block = 0; block < BLOCKS; block++) {
            queue.add(false, file, 0, memory.address(block * BLOCK, BLOCK), BLOCK, outcomes::add);
        }
        queue.submit();
        queue.close();
        assertThat(outcomes).hasSize(BLOCKS);
    }

    @Test
    void aWriteIsNotedBeforeItsCompletion() {
        // XFS declines a write that has to update the file's time, which a blocking write has then just done.
        do {
            outcomes.clear();
            Libc.CALLS.pwrite(file.fd(), memory.address(0, BLOCK), BLOCK, 0);
            queue.add(true, file, 0, memory.address(7 * BLOCK, BLOCK), BLOCK, succeeded -> {
                assertThat(file.writes()).hasValue(succeeded ? 1 : 0);
                outcomes.add(succeeded);
            });
            awaitOutcomes(1);
        } while (!outcomes.get(0));
        Libc.CALLS.pread(file.fd(), memory.address(0, BLOCK), BLOCK, 0);
        assertThat(memory.buffer().getInt(0)).isEqualTo(7);
    }
}
