package io.blocklane.internal.server.store.journal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.blocklane.internal.os.BufferSlice;
import io.blocklane.internal.server.store.Io;
import io.blocklane.internal.server.store.SimulatedDisk;
import io.blocklane.internal.server.store.SimulatedSlots;
import io.blocklane.internal.server.store.device.Block;
import io.blocklane.internal.server.store.device.NoSpaceException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class JournalLogTest {
    private final SimulatedSlots device = new SimulatedSlots(new SimulatedDisk(Path.of("unused")));
    private final JournalLog log = new JournalLog(device, () -> device.overQuota = false);

    private static void append(JournalLog log, byte[] records) throws IOException {
        log.append(ByteBuffer.wrap(records), records.length);
    }

    private List<byte[]> read(long first) throws IOException {
        List<byte[]> batches = new ArrayList<>();
        new JournalReader(device).read(first, frame -> {
            byte[] records = new byte[frame.records().remaining()];
            frame.records().get(records);
            batches.add(records);
        });
        return batches;
    }

    @Test
    void framesOfAnySizeComeBackFromEitherOfTheLastTwoCheckpoints() throws IOException {
        Random random = new Random(1);
        long before = log.switchFile();
        List<byte[]> earlier = List.of();
        for (int turn = 0; turn < 12; turn++) {
            long first = log.switchFile();
            List<byte[]> batches = new ArrayList<>();
            for (int i = random.nextInt(4) * 15; i > 0; i--) {
                int[] sizes = {
                    0, Block.SIZE - JournalFrame.HEADER_BYTES, random.nextInt(9000), JournalFrame.MAX_RECORD_BYTES
                };
                batches.add(Io.random(i + 100L * turn, sizes[random.nextInt(sizes.length)]));
                byte[] records = batches.get(batches.size() - 1);
                if (random.nextInt(3) == 0) {
                    append(log, records);
                } else {
                    log.appendForSync(ByteBuffer.wrap(records), records.length);
                }
                if (random.nextBoolean()) {
                    log.sync();
                }
            }
            log.sync();

            assertThat(read(first)).containsExactlyElementsOf(batches);
            assertThat(read(before))
                    .containsExactlyElementsOf(
                            Stream.concat(earlier.stream(), batches.stream()).toList());
            before = first;
            earlier = batches;
        }
    }

    @Test
    void anotherJournalInOldPayloadIsNotReplayed() throws IOException {
        // As when a volume holds a Blocklane server, which has written as many frames.
        SimulatedSlots inner = new SimulatedSlots(new SimulatedDisk(Path.of("unused")));
        JournalLog innerLog = new JournalLog(inner, () -> {});
        for (int i = 0; i < 10; i++) {
            append(innerLog, new byte[0]);
        }
        BufferSlice image = BufferSlice.allocate(Block.SIZE);
        inner.read(0, 1, image, 0);
        byte[] payload = new byte[Block.SIZE];
        image.buffer().get(0, payload);
        int padding = Block.SIZE - JournalFrame.HEADER_BYTES;

        for (int frames = 0; frames < 10; frames++) {
            byte[] shifted = new byte[padding + Block.SIZE];
            int skipped = frames * JournalFrame.HEADER_BYTES;
            System.arraycopy(payload, skipped, shifted, padding, Block.SIZE - skipped);
            JournalLog outer = new JournalLog(device, () -> {});
            append(outer, shifted);
            outer.switchFile();
            append(outer, new byte[0]);
            long first = outer.switchFile();
            append(outer, new byte[padding]);

            assertThat(read(first)).hasSize(1);
        }
    }

    @Test
    void aFileThatCannotGrowGetsTheBallast() throws IOException {
        long first = log.switchFile();
        device.overQuota = true;
        append(log, Io.random(1, 100));

        assertThat(read(first)).containsExactly(Io.random(1, 100));
    }

    @Test
    void aFailedSyncFailsForEveryLaterCaller() throws IOException {
        append(log, Io.random(1, 100));
        device.syncFails = true;
        assertThatThrownBy(log::sync).hasMessageContaining("simulated fsync failure");
        device.syncFails = false;

        assertThatThrownBy(log::sync).hasMessageContaining("simulated fsync failure");
    }

    /** On a copy-on-write file system, even an overwrite can lack space. No sync has failed then. */
    @Test
    void aSyncThatLackedSpaceToWriteItsFramesSucceedsOnceThereIsRoom() throws IOException {
        JournalLog withoutBallast = new JournalLog(device, () -> {});
        long first = withoutBallast.switchFile();
        append(withoutBallast, Io.random(1, 100));
        withoutBallast.sync();
        withoutBallast.appendForSync(ByteBuffer.wrap(Io.random(2, 100)), 100);
        device.overQuota = true;
        assertThatThrownBy(() -> append(withoutBallast, Io.random(3, 100))).isInstanceOf(NoSpaceException.class);
        assertThatThrownBy(withoutBallast::sync).isInstanceOf(NoSpaceException.class);

        device.overQuota = false;
        withoutBallast.sync();

        assertThat(read(first)).containsExactly(Io.random(1, 100), Io.random(2, 100));
    }

    /** Replay would stop at the missing frame, so a write that was acknowledged behind it would be lost. */
    @Test
    void noFrameIsAcceptedBehindOneWhoseDirectWriteHasFailed() throws IOException {
        append(log, Io.random(1, 100));
        log.sync();
        log.appendForSync(ByteBuffer.wrap(Io.random(2, 9000)), 9000);
        device.syncFails = true;
        assertThatThrownBy(log::sync).hasMessageContaining("simulated fsync failure");
        device.syncFails = false;
        assertThatThrownBy(() -> append(log, Io.random(3, 100))).hasMessageContaining("simulated fsync failure");
    }
}
